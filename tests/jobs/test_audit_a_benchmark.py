"""From a stranger's files to a report on their faults, in two commands and with no Python."""

import csv
import html
import re
from collections import Counter


def published_rows(files):
    for file in files:
        with file.open(encoding="utf-8", newline="") as lines:
            yield from ((file.stem.removesuffix("_test"), *row) for row in csv.reader(lines))


def test_mmlu_from_its_headerless_files_to_a_report(workspace, shared):
    files = sorted((shared / "data/mmlu/test").glob("*.csv"))
    rows = list(published_rows(files))
    subjects = Counter(row[0] for row in rows)
    faulty = [row for row in rows if len({option.strip() for option in row[2:6]}) < 4]
    repeats = len(rows) - len({row[1:] for row in rows})

    workspace.cli("init", ".", "--from", *files)
    summary = workspace.repro().stdout

    items = workspace.rows("ingest")
    read = Counter((item["domain"], item["prompt"], item["answer"]) for item in items)
    assert read == Counter((row[0], row[1], row[6]) for row in rows)
    removed = workspace.manifest("dedup")["counts"]["duplicate"]
    # The few beyond the identical rows differ in spacing, punctuation or the order of options.
    assert repeats <= removed <= 1.1 * repeats

    assert "reports/index.html" in summary
    page = (workspace.root / "reports/index.html").read_text(encoding="utf-8")
    text = " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())
    assert f"{removed} items repeat another" in text
    assert f"{len(faulty)} items have the same option twice" in text
    assert all(" ".join(row[1].split())[:40] in text for row in faulty)
    assert re.search(rf"skewed.{{0,100}}{subjects.most_common(1)[0][0]}", text)
