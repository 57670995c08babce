"""Time-sensitive wording and review dates."""

import json
from datetime import date

import pandas as pd
import pyarrow as pa
import pytest

from evalstrata.api.items import as_items
from evalstrata.audit.timeliness import due_notices, review_dates
from evalstrata.audit.wording import as_of_forms, time_wording
from evalstrata.core.config.audit import TimelinessConfig


def wording(prompts, context=None):
    return time_wording(as_items(pd.DataFrame({"prompt": prompts, "context": context})))


@pytest.mark.parametrize(
    ("prompt", "suggestion"),
    [
        ("Who currently leads Zorvia?", "who leads Zorvia?"),
        ("Who is the prime minister of Zorvia?", "who is the prime minister of Zorvia?"),
        ("What is the latest version of Zorb?", "what is the latest version of Zorb?"),
        ("Zorvia has how many provinces now?", "Zorvia has how many provinces now?"),
        ("Answer briefly. Who currently leads Zorvia?", "Answer briefly. Who leads Zorvia?"),
        ("What is the current population of Zorvia?", "what is the current population of Zorvia?"),
        ("目前佐维亚人口最多的城市是哪座？", "佐维亚人口最多的城市是哪座？"),
        ("佐维亚的现任总理是谁？", "佐维亚的现任总理是谁？"),
        ("我国现在有多少个国家公园？", "我国有多少个国家公园？"),
    ],
)
def test_undated_questions_about_the_present_get_an_as_of_form(prompt, suggestion):
    found = as_of_forms(pa.array([prompt]), wording([prompt]), pa.array(["2027-03-09"]))
    opening = "As of March 2027, " if prompt.isascii() else "截至2027年3月，"
    assert found.to_pylist() == [opening + suggestion]


@pytest.mark.parametrize(
    "prompt",
    [
        "As of May 2024, who currently leads Zorvia?",
        "截至2024年，佐维亚的现任总理是谁？",
        "Who was the first president of Zorvia?",
        "What is the current in a wire of 4 ohms at 8 volts?",
        "Mia had 5 pears and ate 2. How many does she have now?",
        "小林原有5个梨，吃了2个，现在有几个？",
        "哪种现象出现在日落之后？",
        "How do we know that snow is cold?",
    ],
)
def test_dated_questions_and_word_problems_are_left_alone(prompt):
    assert wording([prompt]).to_pylist() == [None]


def test_a_question_about_a_passage_is_left_alone():
    assert wording(["Who is the captain?"], "Ida commands the ship.").to_pylist() == [None]


def test_dated_facts_are_found_and_word_problems_are_not(shared):
    def questions(node):
        found = node.get("questions")
        return found if found else [q for inner in node.values() for q in questions(inner)]

    facts = questions(json.loads((shared / "data/dyknow/qa_generated.json").read_text()))
    sums = pd.read_json(shared / "data/gsm8k/test.jsonl", lines=True).question
    assert wording(facts).null_count < 0.05 * len(facts)
    assert wording(sums).null_count > 0.995 * len(sums)


def test_a_review_falls_due_on_the_last_day_of_a_short_month():
    items = as_items(pd.DataFrame({"prompt": ["Why?"], "reviewed_on": ["2024-02-29"]}))
    states = [
        review_dates(items, TimelinessConfig(), day).to_pylist()[0]["timeliness"]
        for day in ("2025-02-27", "2025-02-28")
    ]
    assert states == ["current", "overdue"]


def test_notices_say_what_is_due_today():
    frame = pd.DataFrame({"id": ["a", "b"], "prompt": "Why?", "valid_until": ["2030-06-01", None]})
    items, config = as_items(frame), TimelinessConfig(last_review="2029-01-01")
    assert due_notices(items, config, date(2029, 6, 1)) == []
    expired, overdue = due_notices(items, config, date(2030, 6, 2))
    assert "1 item is past valid_until" in expired and "(a)" in expired
    assert "due for review" in overdue and "(b)" in overdue
