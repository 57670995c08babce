from string import Formatter

from hypothesis import given
from hypothesis import strategies as st
from markupsafe import escape

from evalstrata.report.listings import differences
from evalstrata.report.words import Words, catalogue


def test_both_languages_give_the_same_figures_and_commands():
    def parts(text):
        fields = {name for _, name, _, _ in Formatter().parse(text) if name}
        return fields, text.split("`")[1::2]

    entries = {
        f"{group}.{name}": pair
        for group, names in catalogue().items()
        for name, pair in names.items()
        if group != "stored"
    }
    unlike = {
        key
        for key, (english, chinese) in entries.items()
        if parts(english)[0] != parts(chinese)[0] or {*parts(english)[1]} != {*parts(chinese)[1]}
    }
    # Chinese ends a list with its whole length.
    assert unlike == {"list.more"}


def test_numbers_agree_and_lists_are_cut():
    english, chinese = Words("en"), Words("zh")

    assert english.plain("concern.shortfalls", n=1) == "1 quota was not met."
    assert english.plain("concern.shortfalls", n=1200) == "1,200 quotas were not met."
    assert english.format("{0}", list("abcdef")) == "a, b, c, d and 2 more"
    assert chinese.format("{0}", list("abcdef")) == "a、b、c、d 等 6 项"


@given(st.text("<>&\"'`{}%s ab中"))
def test_a_value_is_never_read_as_markup(text):
    said = Words("en")("leaks.where", file=text, record=text)

    assert str(said) == f"<code>{escape(text)}</code>, record {escape(text)}"


def test_every_stored_phrase_is_translated_whole():
    for english, _ in catalogue()["stored"]["phrases"]:
        sentence = english.replace("{n}", "12").replace("{}", "甲.乙").rstrip("$")
        assert " the " not in (translated := Words("zh").phrases(sentence))
        assert translated != sentence


def test_quoted_answers_ids_and_unknown_sentences_are_left_alone():
    said = "90% of 9 independent models answer “score 3”; the key is “{0}”. See a/b.c. New."

    assert Words("zh").phrases(said) == (
        "9 个独立模型中有 90% 回答“score 3”，而答案是“{0}”。参见 a/b.c。New."
    )


@given(st.text("ab 中。\n"), st.text("ab 中。\n"))
def test_marks_lose_nothing_and_leave_only_what_is_shared(left, right):
    sides = differences(left, right)

    assert ["".join(text for text, _ in side) for side in sides] == [left, right]
    assert len({"".join(text for text, mark in side if not mark) for side in sides}) == 1
