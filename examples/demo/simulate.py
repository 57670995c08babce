"""Simulated pilot replies and labels. No model was asked and no person labelled anything."""

from math import exp
from random import Random

from pool import pressure
from wording import Item

ABILITIES = {f"simulated-model-{n}": 0.6 * n - 1.2 for n in range(1, 7)}
QUALITIES = ["sound", "unclear", "broken"]


def replies(items: list[Item], random: Random) -> list[Item]:
    """A logistic model: replies go wrong more often under more pressure."""
    rows = []
    for item in items:
        hardness = 0.55 * (pressure(item) - 6) + random.gauss(0, 0.5)
        for model, ability in ABILITIES.items():
            right = random.random() < 1 / (1 + exp(hardness - ability))
            answer = item["answer"] if right else _mistake(item, random)
            rows.append({"item_id": item["id"], "model": model, "answer": answer})
    return rows


def _mistake(item: Item, random: Random) -> str:
    if "choices" in item:
        return random.choice("ABCD"[: len(item["choices"])].replace(item["answer"], ""))
    if item["scorer"] == "number":
        return str(int(item["answer"]) + random.choice([-1, 1]) * random.randint(1, 30))
    return f"[{random.randint(1, 99)}]" if item["scorer"] == "json" else f"P{random.randint(1, 99)}"


def labels(items: list[Item], random: Random) -> list[Item]:
    """Three simulated annotators, who slip more often on heavier items."""
    rows = []
    for item in items:
        [truth] = random.choices(QUALITIES, [6, 2, 1])
        for annotator in range(1, 4):
            slips = random.random() < 0.035 * (pressure(item) - 1)
            label = random.choice(QUALITIES) if slips else truth
            rows.append(
                {"item_id": item["id"], "annotator": f"simulated-{annotator}", "label": label}
            )
    return rows
