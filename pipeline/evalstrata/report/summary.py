"""The lines that end a build: what was kept, what needs review and what to do next."""

from collections.abc import Sequence

from evalstrata.report.attention import BLOCKS, LOOK, UNMEASURED, Concern
from evalstrata.report.built import Built
from evalstrata.report.funnel import funnel
from evalstrata.report.words import Words

_MOST_LINES = {BLOCKS: 5, LOOK: 5}
_WAIVABLE = {"rejected", "shortfalls", "unpiloted"}


def summary(built: Built, concerns: Sequence[Concern], words: Words) -> list[str]:
    release, sample = built.manifests["freeze"], built.manifests["sample"]
    comma = words.plain("list.separator")
    levels = comma.join(f"{words.name(level)} {n:,}" for level, n in sample["levels"].items())
    kept = words.plain(
        "summary.kept",
        name=release["name"],
        version=release["version"],
        n=sample["counts"]["selected"],
        read=built.manifests["ingest"]["counts"]["rows_read"],
    )
    lines = [kept + (words.plain("summary.levels", levels=levels) if levels else "")]
    if aside := [f"{words.term('reason', step.reason)} {step.lost:,}" for step in funnel(built)]:
        lines.append(words.plain("summary.aside", reasons=comma.join(aside)))
    for severity, most in _MOST_LINES.items():
        told = [_told(each, words) for each in concerns if each.severity == severity]
        if len(told) > most:
            told[most:] = [words.plain("summary.more", n=len(told) - most)]
        lines += [words.plain(f"summary.{severity}"), *(f"  - {x}" for x in told)] if told else []
    if unmeasured := [each.section for each in concerns if each.severity == UNMEASURED]:
        sections = comma.join(words.term("nav", each) for each in dict.fromkeys(unmeasured))
        lines.append(words.plain("summary.unmeasured", sections=sections))
    steps = next_steps(built, concerns)
    return [*lines, words.plain("summary.next"), *(f"  {words.plain(f'next.{s}')}" for s in steps)]


def next_steps(built: Built, concerns: Sequence[Concern]) -> list[str]:
    """Entries under `next` in words.toml."""
    keys = {concern.key for concern in concerns}
    blocks = {concern.key for concern in concerns if concern.severity == BLOCKS}
    steps = {
        "report": True,
        "review": bool(built.queued["pool"]) or "moves" in keys,
        "pilot": bool(keys & {"unpiloted", "no_pilot"}),
        "unblock": bool(blocks),
        "waive": bool(blocks) and blocks <= _WAIVABLE,
        "publish": not blocks,
    }
    return [step for step, wanted in steps.items() if wanted]


def _told(concern: Concern, words: Words) -> str:
    text = " ".join(words.plain(f"concern.{concern.key}", **concern.values).split())
    return text + (words.plain("summary.simulated") if concern.simulated else "")
