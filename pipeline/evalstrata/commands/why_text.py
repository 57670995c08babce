"""An item's story in sentences."""

from collections.abc import Iterator
from typing import Any

from evalstrata.core.errors import listed
from evalstrata.core.names import CORRECT, OPTION_LETTERS, UNRATED

Story = dict[str, Any]

_ORIGINS = {"model": "model-labelled"}
_SAMPLE_REASONS = {
    "drawn": "drawn",
    "kept_from_parent": "kept from the parent version",
    "not_drawn": "eligible, but better-ranked items filled its quotas",
    "same_family": "left out: another member of its family was drawn",
    "level_not_sampled": "left out: sample.levels gives its level no share",
    "no_share": "left out: sample.balance gives one of its values no share",
    "duplicate": "left out as a duplicate",
    "conflict": "held back until its key is reviewed: evalstrata decide",
    "leaked": "left out: it is in the corpus",
    "expired": "left out: it is past its valid_until date",
    "dropped": "left out: a reviewer dropped it",
    "withdrawn": "left out: an erratum withdrew it",
}


def story_text(story: Story) -> str:
    tellers = {
        "ingest": _ingest,
        "dedup": _dedup,
        "contamination": _contamination,
        "tag": _tag,
        "calibrate": _calibrate,
        "sample": _sample,
        "audit": _audit,
        "draft": _draft,
    }
    sections = {
        name: "\n".join(tell(story)) if story[name] else "not built yet; run dvc repro"
        for name, tell in tellers.items()
    }
    sections["published in"] = listed(story["published_in"], most=20) or "no version"
    lines = (f"{name:<15}" + text.replace("\n", "\n" + " " * 15) for name, text in sections.items())
    return "\n".join([story["id"], "", *lines])


def _ingest(story: Story) -> Iterator[str]:
    item = story["ingest"]
    yield f"{item['file']}, row {item['row']} (licence: {item['license']})"
    yield f"task {item['task_type']}, domain {item['domain']}, language {item['language']}"
    if item["context"]:
        yield f"context: {item['context']}"
    yield f"prompt: {item['prompt']}"
    for letter, option in zip(OPTION_LETTERS, item["choices"] or (), strict=False):
        yield f"  {letter}. {option}"
    keys = [] if item["answer"] is None else [item["answer"], *item["also_accepted"]]
    yield f"key: {' or '.join(keys) or 'none'} (scorer: {item['scorer']})"
    if item["flags"]:
        yield f"flagged: {listed(item['flags'])}"


def _dedup(story: Story) -> Iterator[str]:
    row = story["dedup"]
    if row["status"] == "duplicate":
        yield f"duplicate of {row['match_id']} (similarity {row['similarity']:.2f})"
    elif row["status"] == "conflict":
        yield f"conflict: {row['match_id']} asks the same and has another key"
    else:
        yield "kept" + (f", in the family {row['family']}" if row["family"] != story["id"] else "")


def _contamination(story: Story) -> Iterator[str]:
    row = story["contamination"]
    if row["status"] == "unchecked" and row["match"]:
        yield f"unchecked: its stem is in {row['file']}, record {row['record']}, with no options"
    elif row["status"] == "unchecked":
        yield "unchecked: there is no corpus, or the item is too short to judge"
    elif row["status"] == "clean":
        yield "clean"
    else:
        found = row["status"].replace("_", " ")
        yield f"{found} found in {row['file']}, record {row['record']} ({row['share']:.0%} covered)"
        yield f"match: {row['match']}"


def _tag(story: Story) -> Iterator[str]:
    row, rule, terms = story["tag"], story["rule"], []
    for name, signal in rule["signals"].items():
        value, origin = row["signals"].get(name), row[f"{name}_origin"]
        if value is None:
            yield f"{name}: unknown, no points"
            continue
        terms.append(f"{row[f'{name}_points']:g}")
        origin = _ORIGINS.get(origin, origin)
        yield f"{name} = {value} ({origin}); {_points_rule(signal)} gives {terms[-1]}"
    if row["level"] == UNRATED:
        yield "unrated: no signal but length is known"
    else:
        cuts = (f"{name} up to {cut}" for name, cut in rule["levels"].items() if cut is not None)
        total = f"{' + '.join(terms)} = {row['score']:g}"
        yield f"{total}, so {row['level']} ({row['rule']} rule: {', '.join(cuts)})"
    if row["tags"]:
        yield f"tags: {listed(row['tags'])}"


def _points_rule(signal: dict[str, Any]) -> str:
    text = "as it is"
    if signal["cap"] is not None:
        text = f"capped at {signal['cap']:g}"
    elif signal["bands"] is not None:
        text = ", ".join(f"{n:g} from {float(start):g}" for start, n in signal["bands"].items())
    elif signal["points"] is not None:
        text = ", ".join(f"{n:g} for {value}" for value, n in signal["points"].items())
    return text if signal["weight"] == 1 else f"{text}, times {signal['weight']:g},"


def _calibrate(story: Story) -> Iterator[str]:
    row = story["calibrate"]
    if row["pass_rate"] is None:
        yield "no pilot evidence"
    else:
        yield f"pass rate {row['pass_rate']:.0%} over {row['n_models']} model(s)"
    for reply in [reply for reply in story["replies"] if reply["outcome"] != CORRECT][:5]:
        answer = f" ({reply['extracted'][:60]})" if reply["extracted"] else ""
        yield f"  {reply['model']}: {reply['outcome']}{answer}"
    if row["flags"]:
        yield f"flagged: {listed(row['flags'])}"
    if row["decision"]:
        yield f"decision: {row['decision']}, because: {row['decision_reason']}"
    if row["answer"] != story["ingest"]["answer"]:
        yield f"final key: {row['answer']}"
    yield f"final level: {row['level']}"


def _sample(story: Story) -> Iterator[str]:
    yield _SAMPLE_REASONS[story["sample"]["reason"]]


def _audit(story: Story) -> Iterator[str]:
    row = story["audit"]
    if row["finding"]:
        yield f"{row['finding']} (suspicion {row['suspicion']:.2f}): {row['evidence']}"
    else:
        yield "no finding"
    if row["suggested_prompt"]:
        yield f"its wording will date; consider: {row['suggested_prompt']}"


def _draft(story: Story) -> Iterator[str]:
    draft = story["draft"]
    yield f"{'in' if draft['included'] else 'not in'} the draft of {draft['version']}"
