"""Inspect: `.eval` archives and `.json` logs."""

import io
import struct
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import Field

from evalstrata.core.errors import InputError
from evalstrata.core.names import ERROR, UNPARSED
from evalstrata.evidence.logs.records import Record, identity, parsed, texts_in
from evalstrata.evidence.runs import CUT_OFF, Reading, Run, choose, decoding_settings, make_rows
from evalstrata.files.raw import MAX_FILE_BYTES, read_content
from evalstrata.files.tables import naming, read_json

_ZSTANDARD = 93
_LOCAL_HEADER = struct.Struct("<26xHH")
_GRADES = {"C": 1, "I": 0, "P": 0.5, "N": 0}


class _Eval(Record):
    task: str
    # A retried evaluation keeps its task id, and the samples that were done.
    task_id: str
    created: str
    model: str
    model_generate_config: dict[str, Any] = Field(default_factory=dict)
    packages: dict[str, str] = Field(default_factory=dict)


class _Step(Record):
    solver: str


class _Plan(Record):
    steps: list[_Step] = Field(default_factory=list)
    config: dict[str, Any] = Field(default_factory=dict)


class _Header(Record):
    eval: _Eval
    plan: _Plan


class _Choice(Record):
    stop_reason: str | None = None
    message: dict[str, Any] = Field(default_factory=dict)


class _Output(Record):
    completion: str | None = None
    choices: list[_Choice] = Field(default_factory=list)


class _Score(Record):
    value: Any = None
    reason: str | None = None


class _Sample(Record):
    id: str | int
    epoch: int = Field(ge=0, lt=10**9)
    input: str | list[dict[str, Any]]
    choices: list[str] | None = None
    target: str | list[str] = ""
    messages: list[dict[str, Any]] = Field(default_factory=list)
    output: _Output = Field(default_factory=_Output)
    scores: dict[str, _Score] | None = None
    metadata: dict[str, Any] | None = None
    attachments: dict[str, str] = Field(default_factory=dict)
    error: Any = None


class _Log(_Header):
    samples: list[_Sample] | None = None


def read_log(path: Path, reading: Reading) -> Run:
    log = parsed(_Log, read_json(path), path)
    return _run(log, log.samples or [], path, reading)


def read_archive(path: Path, reading: Reading) -> Run:
    from zstandard import ZstdError

    with naming(path):
        data = read_content(path, None).data
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        # A name may repeat, and the last one counts.
        members = {member.filename: member for member in archive.infolist()}
        # Until an evaluation ends, its header is in the journal.
        start = members.get("header.json") or members["_journal/start.json"]
        header = parsed(_Header, _unpacked(archive, data, start, path), path)
        samples = [
            parsed(_Sample, _unpacked(archive, data, member, path), path)
            for name, member in members.items()
            if name.startswith("samples/") and name.endswith(".json")
        ]
    except (
        zipfile.BadZipFile,
        ZstdError,
        zlib.error,
        struct.error,
        KeyError,
        ValueError,
        EOFError,
        RuntimeError,
        OSError,
    ) as error:
        raise InputError(f"not a whole Inspect log ({error}). Copy it again.", file=path) from error
    return _run(header, samples, path, reading)


def _unpacked(archive: zipfile.ZipFile, data: bytes, member: zipfile.ZipInfo, path: Path) -> bytes:
    from zstandard import ZstdDecompressor

    if member.file_size > MAX_FILE_BYTES:
        raise InputError(
            f"a sample unpacks to over {MAX_FILE_BYTES >> 20:,} MB, the limit.", file=path
        )
    if member.compress_type != _ZSTANDARD:
        return archive.read(member)
    # `zipfile` lists Zstandard members, but reads them only from Python 3.14.
    start = member.header_offset + _LOCAL_HEADER.size
    start += sum(_LOCAL_HEADER.unpack_from(data, member.header_offset))
    packed = data[start : start + member.compress_size]
    content = (
        ZstdDecompressor().stream_reader(packed, read_across_frames=True).read(member.file_size)
    )
    if zlib.crc32(content) != member.CRC:
        raise zipfile.BadZipFile(f"{member.filename} fails its checksum")
    return content


def _run(header: _Header, samples: list[_Sample], path: Path, reading: Reading) -> Run:
    if not samples:
        raise InputError("there are no samples in it. Run Inspect with --log-samples.", file=path)
    scores = [_scores(sample) for sample in samples]
    metric = choose("metric", (name for each in scores for name in each), reading.metrics, path)
    rows = []
    for sample, scored in zip(samples, scores, strict=True):
        score = scored.get(metric or "", _Score())
        value = (
            _GRADES.get(score.value, score.value) if isinstance(score.value, str) else score.value
        )
        verdict = reading.verdict(value, path, None, f"scores.{metric}")
        rows.append(_result(sample, score) | {"verdict": verdict})
    spec = header.eval
    # The OpenAI-compatible provider is followed by the service's name.
    *backend, model = spec.model.split("/", 2 if spec.model.startswith("openai-api/") else 1)
    facts = {
        "source": f"Inspect {spec.packages.get('inspect_ai', '')}".strip(),
        "task": spec.task,
        "time": spec.created,
        "backend": "/".join(backend),
        "prompt": {"solvers": [step.solver for step in header.plan.steps]},
        "decoding": decoding_settings(spec.model_generate_config, header.plan.config),
        "scorer": metric,
        "simulated": backend == ["mockllm"],
        # Without an id field, Inspect numbers the samples.
        "numbered": all(isinstance(sample.id, int) for sample in samples) or None,
    }
    name = f"{spec.task} {spec.task_id}"
    return Run(reading.model_name(model, path), name, make_rows(rows), facts)


def _scores(sample: _Sample) -> dict[str, _Score]:
    """A scorer that gives several values offers each as `<scorer>.<name>`."""
    found: dict[str, _Score] = {}
    for name, score in (sample.scores or {}).items():
        if isinstance(score.value, dict):
            found |= {f"{name}.{part}": _Score(value=value) for part, value in score.value.items()}
        else:
            found[name] = score
    return found


def _result(sample: _Sample, score: _Score) -> dict[str, Any]:
    def text(messages: Iterable[dict[str, Any]]) -> str:
        parts = (part for message in messages for part in _content(message))
        return "\n".join(sample.attachments.get(p.removeprefix("attachment://"), p) for p in parts)

    asked = text([{"content": sample.input}] if isinstance(sample.input, str) else sample.input)
    shown = text(message for message in sample.messages if message.get("role") != "assistant")
    first = next(iter(sample.output.choices), _Choice())
    targets = [sample.target] if isinstance(sample.target, str) else sample.target
    status = None
    if sample.error:
        status = ERROR
    elif first.stop_reason in ("max_tokens", "model_length"):
        status = CUT_OFF
    elif score.reason == "invalid_response_format":
        status = UNPARSED
    return {
        **identity({**(sample.metadata or {}), "id": sample.id}),
        "repeat": max(sample.epoch - 1, 0),
        "reply": text([{"content": sample.output.completion}]) or text([first.message]),
        "status": status,
        "question": asked,
        "shown": "\n".join([asked, shown, *(sample.choices or ())]),
        "choices": sample.choices,
        "target": "".join(targets) if sample.choices or len(targets) == 1 else None,
    }


def _content(message: dict[str, Any]) -> Iterable[str]:
    """A message's text, without its reasoning and images."""
    content = message.get("content")
    if isinstance(content, list):
        content = [part.get("text") for part in content if isinstance(part, dict)]
    return texts_in(content)
