import json
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import binom

from evalstrata.core.dag import PLOTS
from evalstrata.report import listings
from evalstrata.stages.build import run_stage
from report.helpers import plain, report, sums


def outputs(workspace):
    files = [*workspace.root.glob("reports/**/*.*"), workspace.project.manifest_path("report")]
    return {path.relative_to(workspace.root).as_posix(): path.read_bytes() for path in files}


def test_the_funnel_accounts_for_every_row(english):
    funnel = {row["outcome"]: row["rows"] for row in report(english, "plots/funnel.json")}

    assert funnel == {"rejected": 1, "duplicate": 1, "conflict": 2, "leaked": 1, "released": 49}
    assert report(english, "metrics.json")["pool"]["rows_read"] == sum(funnel.values())


def test_metrics_give_the_planted_figures_and_say_what_is_simulated(english):
    metrics = report(english, "metrics.json")

    planted = {"easy": 14 / 15, "medium": 0.75, "hard": 0.5}
    assert metrics["simulated_pass_rate"] == pytest.approx(planted, abs=1e-4)
    assert metrics["simulated_alpha"]["label"]["easy"] == 1
    assert not {"pass_rate", "alpha", "detectable"} & metrics.keys()
    assert report(english, "plots/pass_rates.json")[0]["level"] == "easy (simulated)"


def test_what_was_not_measured_is_absent_and_not_zero(workspace):
    metrics = report(plain(workspace, sums(3)).build(), "metrics.json")

    assert metrics.keys() == {"format", "pool", "release"}
    assert "leaked" not in metrics["pool"] and metrics["pool"]["unchecked"] == 3


def test_files_in_git_hold_no_item_text(english):
    public = b"".join(data for name, data in outputs(english).items() if name.endswith(".json"))

    for text in ("pears", "Oakby", "草莓", "图书馆", "onerror", "Zorvia"):
        assert text in report(english) and text.encode() not in public


def test_a_rebuild_gives_the_same_bytes_in_a_new_process(copy):
    before = outputs(copy)
    copy.cli("stage", "report")

    assert outputs(copy) == before
    assert {name for name in before if "plots/" in name} == {
        f"reports/plots/{name}.json" for name in PLOTS
    }


def test_the_whole_release_detects_its_stated_difference_four_times_in_five(english):
    verdicts = {}
    for row in english.rows("calibrate", "responses"):
        verdicts.setdefault(row["id"], []).append(row["outcome"] == "correct")
    splits = [np.mean([a != b for a, b in combinations(each, 2)]) for each in verdicts.values()]
    discordance = (sum(splits) + 1) / (len(splits) + 4)
    released = [row["id"] for row in english.rows("sample") if row["selected"]]
    families = Counter(english.by_id("dedup")[each]["family"] for each in released)
    n = round(len(released) ** 2 / sum(size**2 for size in families.values()))
    difference = report(english, "metrics.json")["simulated_detectable"]["all"]

    def power(gap):
        chances = [(discordance + gap) / 2, (discordance - gap) / 2, 0]
        wins, losses, _ = np.random.default_rng(1).multinomial(n, chances, 20_000).T
        # The exact McNemar test, shared among four levels and the whole.
        return np.mean(2 * binom.cdf(np.minimum(wins, losses), wins + losses, 0.5) < 0.05 / 5)

    assert power(0.9 * difference) < 0.8 <= power(difference)


def test_a_long_list_is_cut_and_says_where_the_rest_are(copy, monkeypatch):
    monkeypatch.setitem(listings.MOST, "boundaries", 7)
    run_stage(copy.project, "report")

    section = report(copy).split('<section id="boundaries">')[1].split("</section>")[0]
    assert section.count("<article") == 7
    assert "The other 38 are in <code>data/build/calibrate/boundaries.parquet" in section


def test_a_huge_item_keeps_both_ends_and_the_page_small(workspace):
    prompt = "Start here. " + "filler words " * 50_000 + "What comes last?"
    page = report(
        plain(workspace, [{"id": n, "prompt": prompt, "answer": n} for n in "12"]).build()
    )

    assert "Start here." in page and "What comes last?" in page and len(page) < 60_000


def test_a_build_ends_with_what_was_kept_what_to_review_and_what_next(copy, capsys):
    run_stage(copy.project, "report")
    lines = capsys.readouterr().out.strip().splitlines()

    assert lines[0].startswith("demo 1.0.0: kept 49 items of 54 rows read (easy 15, medium 15,")
    assert "  - 1 row could not be read as an item." in lines
    assert "review queue" in lines[lines.index("Needs review:") + 1]
    assert lines[-1].endswith("evalstrata publish --waive REASON")
    assert len(lines) <= 22


def test_an_unrated_set_is_called_unrated_and_not_full_of_gaps(workspace):
    plain(workspace, [*sums(1), *sums(20, difficulty_signals={})[1:]]).build()

    found = workspace.manifest("report")["attention"]
    assert workspace.manifest("audit")["checks"]["empty_cells"] == "fail"
    assert "unrated" in found and "empty_cells" not in found


def test_no_waiver_is_offered_for_what_none_passes(workspace, capsys):
    plain(workspace, sums(3)).set(audit={"block": ["agreement"]}).build()

    assert workspace.manifest("report")["attention"]["agreement"] == "blocks"
    assert "--waive" not in capsys.readouterr().out


@pytest.mark.parametrize("language", ["en", "zh"])
def test_an_empty_release_with_unmet_quotas_is_reported(workspace, language):
    plain(workspace, sums(3, valid_until="2020-01-01"))
    workspace.set(sample={"size": 3, "levels": {"easy": 1}}, report={"language": language}).build()

    found = workspace.manifest("report")["attention"]
    assert found["empty"] == found["shortfalls"] == "blocks"
    assert ("can be drawn" in report(workspace)) == (language == "en")


def test_dvc_compares_the_metrics_and_draws_the_plots(workspace):
    plain(workspace.init(), sums(6)).repro()
    workspace.commit()
    workspace.source("s", sums(9)).repro()

    changes = json.loads(workspace.run("dvc", "metrics", "diff", "--json").stdout)
    assert changes["reports/metrics.json"]["release.items"] == {"old": 6, "new": 9, "diff": 3}
    drawn = json.loads(workspace.run("dvc", "plots", "diff", "--json").stdout)
    assert not drawn.get("errors")
    assert drawn["data"].keys() == {f"reports/plots/{name}.json" for name in PLOTS}
    bars = drawn["data"]["reports/plots/levels.json"][0]["content"]["data"]["values"]
    assert {bar["rev"]: bar["items"] for bar in bars if bar["level"] == "easy"} == {
        "HEAD": 2,
        "workspace": 3,
    }
