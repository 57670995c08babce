"""The pool of candidates, and the faults planted in it."""

from random import Random

import tasks
from wording import DOMAINS, PLACES, Brief, Item

WRITERS = {
    "extraction": tasks.extraction,
    "planning": tasks.planning,
    "code_repair": tasks.code_repair,
    "maths": tasks.maths,
    "format_following": tasks.format_following,
    "tool_call": tasks.tool_call,
}
PER_TASK_AND_LANGUAGE = 165
WRONG_KEY = "maths-en-001"


def pressure(item: Item) -> int:
    """The load that the simulated models feel. Maths items leave their steps to be derived."""
    signals = item["difficulty_signals"]
    steps = signals.get("reasoning_steps") or item["solution"].count("\n")
    as_json = signals["output_format"] == "json"
    return steps + signals["hard_constraints"] + signals["distractor_count"] + as_json


def generated(random: Random) -> list[Item]:
    return [
        _write(random, task, language, number)
        for task in WRITERS
        for language in ("en", "zh")
        for number in range(1, PER_TASK_AND_LANGUAGE + 1)
    ]


def _write(random: Random, task: str, language: str, number: int) -> Item:
    brief = _brief(random, task, language, tier=number % 3)
    place = random.randrange(len(PLACES))
    item = WRITERS[task](brief, brief.say(*PLACES[place]))
    signals = {
        **({} if "solution" in item else {"reasoning_steps": brief.steps}),
        "hard_constraints": brief.constraints,
        "distractor_count": brief.distractors,
        "output_format": "json" if item["scorer"] == "json" else "text",
    }
    return {
        "id": f"{task}-{language}-{number:03}",
        **item,
        "task_type": task,
        "domain": DOMAINS[place],
        "language": language,
        "difficulty_signals": signals,
    }


def _brief(random: Random, task: str, language: str, tier: int) -> Brief:
    """Tiers 1, 2 and 0 are written to be light, middling and heavy."""
    lightest, heaviest = {1: (2, 3), 2: (4, 6), 0: (7, 10)}[tier]
    while True:
        steps, constraints, distractors = (
            random.randint(*span) for span in ((1, 4), (1, 3), (0, 2))
        )
        as_json = task == "tool_call" or (
            task not in ("maths", "code_repair") and random.random() < 0.4
        )
        # A whole order takes one step per rule; the job at place k takes k.
        fits = task != "planning" or (steps == constraints if as_json else steps <= constraints + 1)
        if fits and lightest <= steps + constraints + distractors + as_json <= heaviest:
            return Brief(random, language == "zh", steps, constraints, distractors, as_json)


def submitted(items: list[Item], random: Random) -> list[Item]:
    """A second source, of repeats, look-alikes, a conflict and items that date."""
    maths = [item for item in items if item["task_type"] == "maths" and pressure(item) > 6]
    with_options = [item for item in items if item["task_type"] == "code_repair"]
    planted = [_renamed(item, "repeat") for item in random.sample(items, 8)]
    for item in random.sample(with_options, 4):
        letter = "DCBA"["ABCD".index(item["answer"])]
        planted.append(_renamed(item, "shuffled", choices=item["choices"][::-1], answer=letter))
    *reworded, disputed = random.sample(maths, 7)
    for item in reworded:
        prompt = item["prompt"].replace("can it then", "can it now").replace("此后最多", "之后最多")
        planted.append(_renamed(item, "reworded", prompt=prompt))
    planted.append(_renamed(disputed, "conflict", answer=str(int(disputed["answer"]) + 10)))
    for item in random.sample([item for item in items if item["task_type"] == "planning"], 60):
        if len(item.get("choices", ())) > 2 and item["difficulty_signals"]["reasoning_steps"] == 1:
            planted.append(_last_job(item))
    return planted + _dated()


def _last_job(item: Item) -> Item:
    """The same setting with another question: a look-alike that must survive dedup."""
    prompt = item["prompt"].replace("is number 1?", "comes last?").replace("第1项", "最后一项")
    [last] = (
        job
        for job in item["choices"]
        if f"The {job} must" not in prompt and f"{job}必须" not in prompt
    )
    return _renamed(item, "lookalike", prompt=prompt, answer="ABCD"[item["choices"].index(last)])


def _dated() -> list[Item]:
    light = {"reasoning_steps": 1, "hard_constraints": 0, "distractor_count": 0}
    common = {"task_type": "extraction", "difficulty_signals": light | {"output_format": "text"}}
    return [
        {
            "id": "expired-fare",
            "context": "Summer timetable: until 31 August 2026 the island ferry costs 14 coins.",
            "prompt": "How many coins does the island ferry currently cost?",
            "answer": "14",
            "valid_until": "2026-08-31",
            **common,
        },
        {
            "id": "undated-berth",
            "prompt": "海岛渡口目前启用的是几号泊位？",
            "answer": "5",
            **common,
        },
        {"id": "open-notice", "prompt": "Write a friendly notice for the door of a tea house."},
    ]


def _renamed(item: Item, kind: str, **changes: object) -> Item:
    return item | {"id": f"{kind}-{item['id']}", **changes}


def corpus(items: list[Item], random: Random) -> list[Item]:
    """Made-up training text, in which some items appear with or without their keys."""
    leaked = random.sample([item for item in items if item["task_type"] == "maths"][1:], 14)
    documents = []
    for number in range(200):
        brief = Brief(random, number % 2 == 1, 0, 0, distractors=4, as_json=False)
        parts = [brief.join(brief.asides()), brief.join(brief.asides())]
        if number < len(leaked):
            item = leaked[number]
            parts.insert(1, item["prompt"] + (f"\nAnswer: {item['answer']}" if number < 8 else ""))
        documents.append({"text": "\n\n".join(parts)})
    return random.sample(documents, len(documents))
