import pytest

ITEMS = [
    {"id": "sum", "prompt": "What is {{ 7 * 6 }}? {braces}", "answer": "4200", "scorer": "number"},
    {"id": "tree", "prompt": "哪一个是树？", "choices": ["猫", "松", "鱼"], "answer": "B"},
    {"id": "both", "prompt": "Pick the even.", "choices": ["two", "five", "six"], "answer": "AC"},
    {"id": "day", "prompt": "When does it open?", "answer": "2031-03-09", "scorer": "exact"},
    {"id": "code", "prompt": "Give a gate code.", "answer": "G[0-9]+", "scorer": "regex"},
    {"id": "poem", "prompt": "Write a poem about rain."},
]


@pytest.fixture
def drafted(workspace):
    workspace.source("s", [item | {"reasoning_steps": n} for n, item in enumerate(ITEMS)])
    return workspace.set(pilot={"system": "Be {brief}.", "max_tokens": 12}).build("freeze")


@pytest.fixture
def replies():
    """By item: some words of its prompt, a reply, and that reply's outcome."""
    return {
        "s/sum": ("7 * 6", "First a thought.\n\nAnswer: $4,200.00", "correct"),
        "s/tree": ("树", "答案是Ｂ。", "correct"),
        "s/both": ("even", "Answer: A", "wrong"),
        "s/day": ("open", "", "unparsed"),
        "s/code": ("gate", "G17", "correct"),
    }
