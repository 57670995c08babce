import json
import shutil

import pytest

from evalstrata.api import releases
from evalstrata.commands.diff import diff
from evalstrata.core.errors import InputError
from evalstrata.release.diff_report import markdown, sections
from release.helpers import frozen, next_version, questions, rebuild, release


@pytest.fixture
def change(drafted, tmp_path):
    """Rebuild with other items or params, and compare with the draft as it was."""
    before = shutil.copytree(drafted.project.build("freeze"), tmp_path / "before")

    def compare(items=None, *, text=False, **params):
        frozen(drafted.set(**params), items)
        return releases.diff(before, drafted.project.build("freeze"), text=text)

    return compare


def revised():
    items = questions()
    items[0]["prompt"] = "How many <b>pears</b> | plums remain?"
    items[1]["answer"] = "777"
    items[2]["difficulty_signals"] = items[0]["difficulty_signals"]
    items[3]["domain"] = "tools"
    items[4]["valid_until"] = "2020-01-01"
    items[5] = {"id": "new", "prompt": "Name Zorvia's capital.", "answer": "Zed"}
    return items


def test_each_kind_of_change_is_told_apart(change):
    found = change(revised(), sample={"seed": 3})

    assert vars(found.items) == {
        "added": ["quiz/new"],
        "removed": {"quiz/q04": "expired", "quiz/q05": "not_in_sources"},
        "edited": ["quiz/q00"],
        "rekeyed": ["quiz/q01"],
        "moved": {"quiz/q02": ("hard", "easy")},
        "relabelled": ["quiz/q03"],
    }
    assert [vars(each) for each in found.params] == [
        {"name": "sample.seed", "before": 17, "after": 3}
    ]
    assert found.distributions["level"]["hard"] == [4, 2]
    assert (found.comparable.verdict, found.comparable.shared_items) == ("shared_items_only", 8)
    assert found.text == []


@pytest.mark.parametrize(
    ("edit", "params", "verdict"),
    [
        ({}, {"release": {"version": "2"}}, "yes"),
        ({"domain": "sums"}, {}, "yes"),
        ({"difficulty_signals": {"reasoning_steps": 9, "hard_constraints": 4}}, {}, "overall_only"),
        ({"scorer": "exact"}, {}, "shared_items_only"),
        ({"language": "zh"}, {}, "shared_items_only"),
        ({}, {"pilot": {"template": "Q: {prompt} {context} {choices} {instruction}"}}, "no"),
        ({}, {"scoring": {"scorers": {"number": {"tolerance": 0.5}}}}, "no"),
    ],
)
def test_whether_scores_stay_comparable(change, edit, params, verdict):
    found = change([questions()[0] | edit, *questions()[1:]], **params)

    assert found.comparable.verdict == verdict
    assert bool(found.rules) == (verdict == "no" or "scorer" in edit)
    assert sum(found.items.counts().values()) == bool(edit)


def test_an_edited_item_is_rekeyed_too_or_else_said_to_be_unchecked(change, drafted, tmp_path):
    items = questions()
    items[0] |= {"prompt": "How many pears remain?", "answer": "5"}
    items[1] |= {"prompt": "Count the plums that are left."}
    found = change(items)

    assert found.items.edited == ["quiz/q00", "quiz/q01"]
    assert (found.items.rekeyed, found.keys_unchecked) == (["quiz/q00"], [])
    assert found.comparable.shared_items == 10

    (tmp_path / "before/items.parquet").unlink()
    blind = releases.diff(tmp_path / "before", drafted.project.build("freeze"))
    assert (blind.items.rekeyed, blind.keys_unchecked) == ([], blind.items.edited)
    assert "| quiz/q00 | may have changed" in markdown(sections(blind, 50))


def test_a_reason_that_the_manifest_cannot_know_is_not_guessed(change):
    found = change(sample={"size": 9})

    assert list(found.items.removed.values()) == ["not_drawn or not_in_sources"] * 3


def test_text_comes_only_on_request(change):
    changed = {(each.id, each.field): each for each in change(revised(), text=True).text}

    assert vars(changed["quiz/q01", "answer"])["before"] == "20"
    assert changed["quiz/q01", "answer"].after == "777"
    assert changed["quiz/new", "prompt"].after == "Name Zorvia's capital."
    assert changed["quiz/q05", "prompt"].after is None


def test_a_reviewer_needs_no_data_and_sees_no_text(published):
    frozen(next_version(published, "1.1.0"), revised())
    shown = published.cli("diff", "--text", "--markdown").stdout
    assert r"\<b\>pears\</b\> \| plums" in shown
    for folder in ("data/build", "data/releases", "data/sources", ".dvc/cache"):
        shutil.rmtree(published.root / folder)

    for arguments in ([], ["HEAD", "--markdown"], ["1.0.0", "draft", "--json"]):
        shown = published.cli("diff", *arguments).stdout
        assert "quiz/q01" in shown and "expired" in shown and "1.1.0" in shown
        assert "pears" not in shown and "Zorvia" not in shown and "How many" not in shown
    assert json.loads(shown)["counts"]["removed"] == 2


def test_revisions_are_compared_by_their_committed_drafts(published):
    rebuild(next_version(published, "1.1.0", revised())).commit()
    found = diff(published.project, "HEAD~1", "HEAD", text=True)

    assert found.items.rekeyed == ["quiz/q01"]
    assert ("20", "777") in [(each.before, each.after) for each in found.text]
    with pytest.raises(InputError, match="not a version, a Git revision or a release folder"):
        diff(published.project, "--output=x", None)


def test_a_revision_from_before_the_first_build_has_no_items(ready):
    ready.run("git", "rm", "--cached", "data/manifests/freeze.json")
    ready.run("git", "commit", "-m", "Forget the draft")

    assert len(diff(ready.project, None, None).items.added) == 12


def test_reasons_reach_across_versions(published):
    release(next_version(published, "1.1.0", revised()))
    rebuild(next_version(published, "1.2.0", revised()[:4]))

    removed = diff(published.project, "1.0.0", None).items.removed
    assert (removed["quiz/q04"], removed["quiz/q06"]) == ("expired", "not_in_sources")
