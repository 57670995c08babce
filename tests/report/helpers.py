"""A small set with one of everything that the report shows."""

import json

HOSTILE = (
    "<img src=x onerror=\"document.title='taken'\"></p></script><script>document.title='taken'"
    "</script> {{ 7 * 7 }} {% raw %} {n} `code` \x1b[31m <b>粗体</b>"
)
RIVER = "The ferry leaves the old stone quay at dawn and calls at nine villages along the river"
LEAKED = "图书馆周一借出三十七本书，周二归还十九本，周三又借出四十二本，现在还有多少本没有归还？"


def sums(count, **extra):
    return [
        {
            "id": f"sum-{n}",
            "prompt": f"Crate {n * 37} of lot {n * n + 1000} holds {n + 2000} pears. How many?",
            "answer": str(n + 2000),
            "task_type": "maths",
            "domain": ("farming", "retail")[n % 2],
            "difficulty_signals": {"reasoning_steps": n % 3 + 1},
            **extra,
        }
        for n in range(count)
    ]


def plain(workspace, items):
    workspace.source("s", items)
    return workspace.set(
        difficulty={"levels": {"easy": 1, "medium": 2, "hard": None}},
        sample={"size": "all", "one_per_family": False},
    )


def furnished(workspace):
    odd = [
        {"id": "<i>odd</i>", "prompt": HOSTILE, "choices": ["<u>", "<u>", "c"], "answer": "C"}
        | {"domain": "<svg onload=alert(1)>", "task_type": "{{ task }}"},
        {"id": "zh", "prompt": "下列哪一种水果是红色的？", "choices": ["草莓", "香蕉", "香蕉"]}
        | {"answer": "A"},
        {"id": "ferry-1", "prompt": f"{RIVER}. How many calls does it make?", "answer": "9"},
        {"id": "ferry-2", "prompt": f"{RIVER}!  How many calls does it make?", "answer": "9"},
        {"id": "mill-1", "prompt": "How many sails has the mill at Oakby?", "answer": "4"},
        {"id": "mill-2", "prompt": "How many sails has the mill at Oakby?", "answer": "6"},
        {"id": "leak", "prompt": LEAKED, "answer": "60"},
        {"id": "now", "prompt": "Who is the current mayor of Zorvia?", "answer": "Ana"},
        {"id": "empty", "answer": "1"},
    ]
    plain(workspace, [*sums(45), *odd])
    workspace.write("data/corpora/web.jsonl", json.dumps({"text": f"<h1>练习</h1> {LEAKED} 完"}))
    labels = [
        f"sum-{n},{who},{('yes', 'no')[(n + (n % 3 == 2 and who == 'bo')) % 2]}"
        for n in range(45)
        for who in ("ann", "bo")
    ]
    workspace.write(
        "data/annotations/simulated.csv", "\n".join(["item_id,annotator,label", *labels])
    )
    # Four, three and two models of four pass the three levels; all agree against sum-0's key.
    replies = [
        f"sum-{n},m{model},{n + 2000 if n and model >= n % 3 else 7 + model * bool(n)}"
        for n in range(45)
        for model in range(4)
    ]
    workspace.write("replies.csv", "\n".join(["item_id,model,answer", *replies]))
    workspace.cli("pilot", "import", "replies.csv", "--simulated")
    return workspace.build()


def report(workspace, name="index.html"):
    text = (workspace.root / "reports" / name).read_text(encoding="utf-8")
    return json.loads(text) if name.endswith(".json") else text
