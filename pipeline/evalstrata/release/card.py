"""The dataset card: front matter for `datasets`, and a page for people."""

import json
from collections.abc import Iterator
from pathlib import PurePosixPath

from evalstrata.core.errors import listed
from evalstrata.core.names import UNKNOWN
from evalstrata.core.project import Manifest
from evalstrata.release.items import CONTENT_COLUMNS, MAP_COLUMNS, RELEASE_SCHEMA
from evalstrata.release.manifest import WHOLE_SET
from evalstrata.text.escape import markdown_table, markdown_text

_MOST_ROWS = 30


def summary(manifest: Manifest) -> str:
    levels = ", ".join(f"{n:,} {level}" for level, n in manifest["distributions"]["level"].items())
    return f"An evaluation set of {manifest['counts']['items']:,} items ({levels or 'no level'})."


def dataset_card(manifest: Manifest) -> str:
    return "\n\n".join([_front_matter(manifest), *_body(manifest)]) + "\n"


def _front_matter(manifest: Manifest) -> str:
    # Values are written as JSON, which YAML 1.1 and 1.2 read alike: `no` and `1` stay text.
    def value(data: object) -> str:
        return json.dumps(data, ensure_ascii=False)

    files, spread = list(manifest["level_files"].values()), manifest["distributions"]
    lines = [
        f"pretty_name: {value(manifest['name'])}",
        f"license: {value(sorted({name.lower() for name in spread['license']}))}",
        f"language: {value([name for name in spread['language'] if name != UNKNOWN])}",
        "configs:",
    ]
    for name, paths in {WHOLE_SET: files, **{PurePosixPath(f).stem: [f] for f in files}}.items():
        lines += [
            f"- config_name: {value(name)}",
            # `datasets` keys its cache on these definitions, and not on the files' content.
            f"  description: {value(manifest['digest'] + ' ' + manifest['canary'][-36:])}",
            f"  data_files: {value([{'split': 'test', 'path': paths}])}",
        ]
    return "\n".join(["---", *lines, "---"])


def _body(manifest: Manifest) -> Iterator[str]:
    yield f"# {markdown_text(manifest['name'])} {markdown_text(manifest['version'])}"
    yield markdown_text(summary(manifest))
    yield f"> {manifest['canary']}"
    facts = ("date", "reason", "parent", "digest")
    yield markdown_table(["Fact", "Value"], [(key, manifest[key] or "none") for key in facts])
    yield from _usage(manifest)
    yield "## Contents"
    for field, counts in manifest["distributions"].items():
        rows = list(counts.items())
        if rest := rows[_MOST_ROWS:]:
            rows[_MOST_ROWS:] = [(f"({len(rest):,} others)", sum(n for _, n in rest))]
        yield markdown_table([field, "items"], rows)
    yield "## Audit"
    statements = [each["summary"] for each in manifest["statements"].values()]
    yield "\n".join(map(_bullet, [_pilot(manifest), *statements]))
    if waiver := manifest.get("publication", {}).get("waiver"):
        yield f"Published with a waiver: {markdown_text(waiver['reason'])}"
        yield "\n".join(map(_bullet, waiver["waived"]))
    yield "## Protocol and scoring"
    yield "Scores compare only when models are asked and judged in this way."
    rules = json.dumps(
        {k: manifest[k] for k in ("protocol", "scoring")}, indent=2, ensure_ascii=False
    )
    # No line of JSON can begin with a backtick, so none can close the fence.
    yield f"```json\n{rules}\n```"
    yield "## Columns"
    yield "\n".join(map(_column, CONTENT_COLUMNS))


def _usage(manifest: Manifest) -> Iterator[str]:
    one_level = [
        f'level = load_dataset("path/to/this/folder", "{PurePosixPath(file).stem}", split="test")'
        for file in list(manifest["level_files"].values())[:1]
    ]
    whole = 'whole = load_dataset("path/to/this/folder", split="test")'
    yield "## Use"
    yield "\n".join(
        ["```python", "from datasets import load_dataset", "", whole, *one_level, "```"]
    )
    yield (
        "`evalstrata verify path/to/this/folder` checks every file and item. `manifest.json` has "
        "the seeds, rules, evidence and decisions behind this version."
    )


def _pilot(manifest: Manifest) -> str:
    runs = manifest["evidence"]
    if not runs:
        return "No pilot has tested the levels."
    sentence = f"The levels were piloted on {len({run['model'] for run in runs}):,} model(s)."
    if simulated := sorted({run["model"] for run in runs if run["simulated"]}):
        sentence += f" Simulated, and no real model's results: {listed(simulated)}."
    return sentence


def _bullet(sentence: str) -> str:
    return f"- {markdown_text(sentence)}"


def _column(name: str) -> str:
    doc = RELEASE_SCHEMA.field(name).metadata[b"doc"].decode()
    return f"- `{name}`: {doc}{' A JSON object.' if name in MAP_COLUMNS else ''}"
