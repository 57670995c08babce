"""The audit as a user meets it: files and params in, reports/audit.json out."""

import json

import numpy as np
import pytest
from ruamel.yaml import YAML

from evalstrata.core.errors import InputError
from evalstrata.stages.build import run_stage
from support import REPO

STEPS = {"easy": 1, "medium": 3, "hard": 12}


def item(number, level="easy", **more):
    words = " ".join(f"w{(number * 7919 + place * 104729) % 99991}" for place in range(8))
    signals = {"reasoning_steps": STEPS[level], "hard_constraints": STEPS[level] // 2}
    signals |= {"distractor_count": STEPS[level] // 3, "output_format": "text"}
    base = {"id": str(number), "prompt": f"Zebra {words}?", "answer": f"secret{number}"}
    return base | {"difficulty_signals": signals, "language": "en"} | more


def report(workspace):
    def refuse(constant):
        raise AssertionError(constant)

    return json.loads((workspace.root / "reports/audit.json").read_text(), parse_constant=refuse)


def checks(workspace):
    return {check["name"]: check for check in report(workspace)["checks"]}


def reaudit(workspace, **audit):
    run_stage(workspace.set(audit=audit).project, "audit")
    return report(workspace)


@pytest.fixture
def labelled(workspace):
    """Simulated labels: near unanimous on easy items and coin tosses on hard ones."""
    levels = ["easy"] * 60 + ["medium"] * 6 + ["hard"] * 60
    items = [item(n, level, domain="law", minutes=n) for n, level in enumerate(levels)]
    random, lines = np.random.default_rng(0), ["item_id,annotator,label"]
    for n, level in enumerate([*levels, "easy"]):
        for who in ("ann", "bo", "cy"):
            label = random.integers(2) if level == "hard" else n % 2
            lines.append(f"{n},{who},{['keep', 'fix'][label]}")
    workspace.write("data/annotations/labels.csv", "\n".join([*lines, "0,ann,fix"]))
    return workspace.source("s", items).set(sample={"size": "all"}).build("audit")


def test_a_plain_labels_file_needs_no_params(labelled):
    found = report(labelled)
    assert all(
        list(row) == ["label", "stratum", "statistic", "value", "low", "high", "n"]
        for row in found["agreement"]
    )
    alphas = {r["stratum"]: r for r in found["agreement"] if r["statistic"] == "krippendorff"}
    sizes = {name: row["n"] for name, row in alphas.items()}
    assert sizes == {"all": 127, "easy": 60, "medium": 6, "hard": 60}
    assert alphas["easy"]["low"] > 0.8 and alphas["hard"]["high"] < 0.4
    assert alphas["medium"]["value"] is alphas["medium"]["low"] is None
    assert found["labels"][0]["hard_against_easy"]["hard_less_reliable"]
    assert checks(labelled)["hard_less_reliable"]["status"] == "fail"
    assert labelled.rows("audit", "label_problems") == [
        {"label": "label", "id": "s/0", "annotator": "ann", "problem": "rated_again"},
        {"label": "label", "id": "126", "annotator": None, "problem": "not_in_pool"},
    ]
    statement = labelled.manifest("audit")["statements"]["agreement"]
    assert not statement["missing"] and "medium undefined (n=6)" in statement["summary"]


def test_what_git_holds_has_no_item_text_and_rebuilds_the_same(labelled):
    paths = [labelled.root / "reports/audit.json", labelled.project.manifest_path("audit")]
    before = [path.read_text() for path in paths]
    assert not any("Zebra" in text or "secret" in text for text in before)
    labelled.cli("stage", "audit")
    assert [path.read_text() for path in paths] == before


def test_only_named_checks_block_and_unknown_is_no_pass(labelled):
    assert labelled.manifest("audit")["blockers"] == []
    reaudit(labelled, block=["agreement", "review", "balance"])
    names = [text.split(":")[0] for text in labelled.manifest("audit")["blockers"]]
    assert names == ["agreement", "review"]
    reaudit(labelled, agreement={"min_alpha": 0.3}, timeliness={"last_review": "2026-12-01"})
    assert labelled.manifest("audit")["blockers"] == []


def test_strata_from_an_items_field_and_never_from_the_labels(labelled):
    strata = {"by": "minutes", "quantiles": 2, "higher_is": "easier"}
    (question,) = reaudit(labelled, agreement={"strata": strata})["labels"]
    assert [each["range"] for each in question["strata"]] == [None, [63, 125], [0, 62]]
    assert not question["hard_against_easy"]["hard_less_reliable"]
    for by in ("label", "minuets"):
        with pytest.raises(InputError, match=r"strata\.by"):
            reaudit(labelled, agreement={"strata": {"by": by}})


def test_reviewers_overrule_a_question_or_one_item(labelled):
    one = labelled.rows("audit", "disputes")[0]["id"]
    verdicts = [
        {"item": one, "cause": "knowledge_gap", "reason": "Needs case law."},
        {"cause": "unclear_instructions", "reason": "The guide has no rule for this."},
    ]
    found = reaudit(labelled, agreement={"overrule": verdicts})["labels"][0]["disagreement"]
    assert found["cause"] == "unclear_instructions"
    assert found["overruled"]["inferred"] == "subjectivity"
    causes = {row["id"]: row["cause"] for row in labelled.rows("audit", "disputes")}
    assert causes.pop(one) == "knowledge_gap"
    assert set(causes.values()) == {"unclear_instructions"}


def test_a_bare_set_says_what_is_missing(workspace):
    workspace.source("s", [{"prompt": "Why?", "answer": "So."}]).build("audit")
    statements = workspace.manifest("audit")["statements"]
    assert [each["missing"] for each in statements.values()] == [True, True, True]
    assert report(workspace)["agreement"] == workspace.rows("audit", "map") == []
    assert checks(workspace)["agreement"]["status"] == "unknown"


def test_no_hard_chinese_items_is_a_zero_cell(workspace):
    items = [item(n, level, domain="law") for n, level in enumerate([*STEPS] * 10)]
    items += [item(50, language="zh", domain="art"), item(51, "medium", language="zh")]
    workspace.source("s", items).set(sample={"size": "all"})
    workspace.set(audit={"coverage": {"domains": ["law", "art", "music"]}}).build("audit")
    coverage = report(workspace)["coverage"]
    assert coverage["language"]["empty"]["cells"] == [
        {"value": "zh", "level": "hard", "pool": 0, "release": 0}
    ]
    assert coverage["language"]["thin"]["count"] == 2
    assert coverage["domain"]["missing"] == ["music"]
    assert coverage["domain"]["counts"]["unknown"] == {"pool": 1, "release": 1}
    assert "domain (30.0 to 1)" in checks(workspace)["balance"]["message"]


def test_timeliness_is_judged_on_the_releases_date(workspace):
    items = [
        item(1, prompt="Who currently leads Zorvia?"),
        item(2, valid_until="2001-06-30"),
        item(3, valid_until="2001-07-01"),
        item(4, reviewed_on="2001-03-31"),
    ]
    workspace.source("s", items).set(release={"date": "2001-07-01"}, sample={"size": "all"})
    workspace.set(audit={"timeliness": {"last_review": "2000-09-01"}}).build("audit")
    rows = workspace.rows("audit")
    assert [row["timeliness"] for row in rows] == ["current", "expired", "expiring", "current"]
    assert rows[0]["suggested_prompt"] == "As of September 2000, who leads Zorvia?"
    assert rows[3]["review_due"] == "2002-03-31"
    assert checks(workspace)["review"]["status"] == "pass"
    assert checks(workspace)["time_sensitive"]["status"] == "fail"
    found = reaudit(workspace, timeliness={"last_review": "2000-09-01", "review_months": 6})
    assert found["timeliness"]["release"]["overdue"] == 2
    assert checks(workspace)["review"]["status"] == "fail"


def test_convabuse_rows_are_chosen_by_params(workspace, shared):
    labels = (shared / "data/convabuse/labels.csv").read_bytes()
    workspace.write("data/annotations/abuse.csv", labels)
    workspace.source("s", [item(1)]).build("audit")
    repeats = sum(line.split(b",")[3] != b"0" for line in labels.splitlines()[1:])
    assert report(workspace)["labels"][0]["repeated_ratings"] == repeats
    settings = {
        "files": {"*.csv": {"where": {"repeat": 0}}},
        "labels": {"label": {"scale": "ordinal"}},
    }
    found = reaudit(workspace, agreement=settings)
    assert found["labels"][0]["repeated_ratings"] == 0
    assert (found["agreement"][2]["statistic"], found["agreement"][2]["value"]) == (
        "krippendorff",
        0.6598,
    )


def test_the_errata_form_asks_for_what_an_erratum_needs():
    path = REPO / "pipeline/evalstrata/templates/project/dot.github/ISSUE_TEMPLATE/erratum.yml"
    form = YAML(typ="safe").load(path)
    required = {part["id"] for part in form["body"] if part.get("validations", {}).get("required")}
    assert required == {"item", "version", "finding", "evidence"}


@pytest.mark.parametrize("rows", ["", "1,ann,a\n2,ann,b\n", "1,ann,skip\n1,bo,skip\n"])
def test_labels_that_pair_nothing_leave_agreement_missing(workspace, rows):
    workspace.write("data/annotations/x.csv", f"item_id,annotator,label\n{rows}")
    workspace.set(audit={"agreement": {"labels": {"label": {"blank": ["skip"]}}}})
    workspace.source("s", [item(1), item(2)]).build("audit")
    assert workspace.manifest("audit")["statements"]["agreement"]["missing"]
    assert all(row["value"] is None for row in report(workspace)["agreement"])
