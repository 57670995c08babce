"""This export's items, and the release's own rules for judging replies to them."""

import json
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).resolve().parent
TASK = json.loads((FOLDER / "task.json").read_bytes())
ITEMS = {
    item["item_id"]: item
    for item in map(json.loads, (FOLDER / "items.jsonl").read_bytes().splitlines())
}

if find_spec("evalstrata") is None:
    # A harness may need other library versions than evalstrata, so its scorers come along.
    # Time-bounded ones run in a child process, which finds them through the environment.
    sys.path.append(str(FOLDER / "lib"))
    os.environ["PYTHONPATH"] = os.pathsep.join(
        filter(None, [os.getenv("PYTHONPATH"), sys.path[-1]])
    )

from evalstrata.scoring.scorers import find_rule, score_reply  # noqa: E402
from evalstrata.scoring.verdict import Verdict  # noqa: E402

for recorded in TASK["scoring"].values():
    if find_rule(recorded["rule"], {}).scorer.version != recorded["version"]:
        raise RuntimeError(
            f"This set is judged by version {recorded['version']} of the scorer "
            f"{recorded['rule']}, and another is installed. Install the evalstrata that built it."
        )


def judge(item_id: str, reply: str) -> Verdict:
    item = ITEMS[item_id]
    rule = TASK["scoring"][item["scorer"]]
    keys = {name: item[name] for name in ("choices", "also_accepted")}
    return score_reply(reply, item["target"], rule["rule"], **keys, **rule["options"])


def carried(item: dict[str, Any]) -> dict[str, str]:
    """What a log must keep for evalstrata to tie each reply to the question it answered."""
    return {name: item[name] for name in ("item_id", "question_hash", "level")}
