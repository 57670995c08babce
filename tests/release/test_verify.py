import hashlib
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evalstrata.api import releases
from evalstrata.core.errors import InputError
from evalstrata.release.store import open_release
from release.helpers import contents
from support import run

FILES = ["README.md", "SHA256SUMS", "croissant.json", "items.jsonl", "items.parquet"]
FILES += ["data/easy.parquet"]


@pytest.fixture
def folder(drafted):
    return drafted.project.build("freeze")


def problems(folder):
    return [str(problem) for problem in releases.verify(folder).problems]


def rewrite_checksums(folder):
    files = {name: data for name, data in contents(folder).items() if name != "SHA256SUMS"}
    lines = [f"{hashlib.sha256(files[name]).hexdigest()}  {name}\n" for name in sorted(files)]
    (folder / "SHA256SUMS").write_bytes("".join(lines).encode())


def edit_rows(path, edit):
    if path.suffix == ".jsonl":
        rows = edit([json.loads(line) for line in path.read_bytes().splitlines()])
        lines = [json.dumps(row, ensure_ascii=False, separators=(",", ":")) for row in rows]
        path.write_bytes("".join(f"{line}\n" for line in lines).encode())
    else:
        table = pq.read_table(path)
        pq.write_table(pa.Table.from_pylist(edit(table.to_pylist()), table.schema), path)


def test_the_checksums_are_in_the_standard_form(folder):
    written = (folder / "SHA256SUMS").read_bytes()
    rewrite_checksums(folder)

    assert (folder / "SHA256SUMS").read_bytes() == written
    assert releases.verify(folder)


@pytest.mark.parametrize("name", FILES)
def test_a_changed_or_missing_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes() + b"\n")
    assert problems(folder)[0] == f"changed: {name}"
    (folder / name).unlink()
    assert problems(folder) == [f"missing: {name}"]


@pytest.mark.parametrize("name", ["notes.txt", "data/extra.parquet", ".hidden", "a/b/c"])
def test_an_added_file_is_named(folder, name):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).touch()

    assert problems(folder) == [f"added: {name}"]


@pytest.mark.parametrize("name", ["items.jsonl", "items.parquet", "data/easy.parquet"])
@pytest.mark.parametrize(
    ("edit", "kind", "item"),
    [
        (lambda rows: [rows[0] | {"answer": "7"}, *rows[1:]], "changed", "quiz/q00"),
        (lambda rows: rows[1:], "missing", "quiz/q00"),
        (lambda rows: [*rows, rows[0] | {"id": "quiz/new"}], "added", "quiz/new"),
        (lambda rows: [*rows, rows[0]], "added", "quiz/q00"),
    ],
)
def test_an_item_is_named_even_if_the_checksums_were_rewritten(folder, name, edit, kind, item):
    edit_rows(folder / name, edit)
    rewrite_checksums(folder)

    assert problems(folder) == [f"changed: {name}", f"{kind}: {name}, item {item}"]


def test_a_changed_row_number_is_caught_by_the_checksum(folder):
    edit_rows(folder / "items.parquet", lambda rows: [row | {"row": 1} for row in rows])

    assert problems(folder) == ["changed: items.parquet"]
    with pytest.raises(InputError, match=r"items\.parquet changed"):
        open_release(folder)


@pytest.mark.parametrize(
    "edit", [{"protocol": {}}, {"scoring": {}}, {"digest": "0" * 64}, {"items": {}}]
)
def test_a_manifest_that_contradicts_the_digest_is_named(folder, edit):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | edit))
    rewrite_checksums(folder)

    assert "changed: manifest.json" in problems(folder)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"format": 2}, "format 2.*Upgrade"),
        ({"items": ["a"]}, "lacks items"),
        ({"items": {"a": "b"}}, "damaged"),
        ({"level_files": {"easy": "../../secret.parquet"}}, "no release may hold"),
        ({"level_files": {"easy": "/tmp/easy.parquet"}}, "no release may hold"),
        ({"level_files": {"easy": "data/..\\easy.parquet"}}, "no release may hold"),
    ],
)
def test_an_unusable_manifest_is_refused(folder, edit, message):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | edit))

    with pytest.raises(InputError, match=message):
        releases.verify(folder)


@settings(suppress_health_check=list(HealthCheck))
@given(st.sampled_from([*FILES, "manifest.json"]), st.floats(0, 1), st.integers(1, 255))
def test_no_flipped_byte_passes_or_crashes(folder, name, where, flip):
    original = (folder / name).read_bytes()
    damaged = bytearray(original)
    damaged[int(where * (len(original) - 1))] ^= flip
    (folder / name).write_bytes(damaged)
    try:
        assert not releases.verify(folder)
    except InputError:
        assert name == "manifest.json"
    finally:
        (folder / name).write_bytes(original)


def test_the_command_works_outside_a_project(folder, tmp_path):
    folder = folder.rename(tmp_path / "copy")
    digest = open_release(folder).digest

    assert digest in run("evalstrata", "verify", "copy", "--digest", digest, cwd=tmp_path).stdout
    (folder / "README.md").unlink()
    report = json.loads(
        run("evalstrata", "verify", "copy", "--json", cwd=tmp_path, ok=False).stdout
    )
    assert not report["ok"]
    assert report["problems"] == [{"kind": "missing", "file": "README.md", "item": None}]


def test_load_gives_a_frame_of_a_verified_folder(folder):
    frame = releases.load(folder).set_index("id")

    assert frame.loc["quiz/q03", "choices"] == ["工具3", "玩具3", "食物3"]
    assert frame.loc["quiz/q01", "difficulty_signals"]["reasoning_steps"] == "4"
    assert list(frame.level.cat.categories) == ["easy", "medium", "hard"]
    with pytest.raises(InputError, match="has the digest"):
        releases.load(folder, digest="0" * 64)
    edit_rows(folder / "items.jsonl", lambda rows: rows[1:])
    with pytest.raises(InputError, match="quiz/q00"):
        releases.load(folder)
