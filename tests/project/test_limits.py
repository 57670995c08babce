"""Input past a limit is refused clearly, under a cap on memory and processor time."""

import gzip
import io
import zipfile

import openpyxl
import pytest

# ulimit -d counts memory that is written to, unlike -v, which threads' reservations would fill.
CAPPED = "ulimit -d 1500000; ulimit -t 60; exec evalstrata stage ingest"


def packed_spaces():
    return gzip.compress(b" " * 2**26, 6) * 16


def sheet(edit):
    book, saved, edited = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    book.active.append(["prompt", "answer"])
    book.active.append(["Name a tree.", "oak"])
    book.save(saved)
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(edited, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            with new.open(name, "w") as member:
                data = old.read(name)
                for part in edit(data) if name.endswith("sheet1.xml") else [data]:
                    member.write(part)
    return edited.getvalue()


def padded_sheet():
    return sheet(lambda xml: [xml, *[b" " * 2**20] * 600])


def sheet_with_a_far_cell():
    far = b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>'
    return sheet(lambda xml: [xml.replace(b"</sheetData>", far)])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("spaces.jsonl.gz", packed_spaces),
        ("padded.xlsx", padded_sheet),
        ("far.xlsx", sheet_with_a_far_cell),
        ("long.jsonl", lambda: b'{"prompt": "' + b"x" * 2**25 + b'"}\n'),
        ("deep.json", lambda: b'[{"prompt": "Why?", "x": ' + b"[" * 10**6 + b"]" * 10**6 + b"}]"),
        ("wide.csv", lambda: b"prompt" + b",x" * 10**5 + b"\nWhy?" + b",1" * 10**5),
    ],
)
def test_the_limit_is_named(workspace, name, content):
    workspace.write(f"data/sources/{name}", content())
    workspace.set(sources={"s": {"path": f"data/sources/{name}"}})
    done = workspace.run("bash", "-c", CAPPED, ok=False)
    assert done.returncode == 1
    assert name in done.stderr
    assert "limit" in done.stderr
