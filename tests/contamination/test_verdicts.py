"""What counts as a leak, through the notebook function."""

import random
import textwrap

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalstrata.api.contamination import contamination
from evalstrata.core.errors import InputError

RIVER = "Which river crosses Zorvia?"
FERRY = (
    "A ferry leaves the harbour with 14 crates of figs, drops 5 at the lighthouse, and takes on "
    "twice as many at the island. How many crates does it carry when it reaches the mainland?"
)
ORCHARD = (
    "果园里有125棵苹果树，梨树比苹果树少38棵，工人每天能给12.5棵树浇水，果园里一共有多少棵果树？"
)
PASSAGE = (
    "The weavers of Zorvia settled along the marsh in the dry years, and their guild grew rich by "
    "selling blue cloth to the hill towns. When the old duke raised the toll on the bridge they "
    "built flat boats, moved their goods by night, and within a generation held every seat on the "
    "council, which they kept until the great flood carried off the dye works and the archive."
)
INSTRUCTION = (
    "Select the single best option below, think with care about each detail that is given, and "
    "reply with nothing but your final choice."
)


def filler(words, seed=0):
    draw = random.Random(seed)
    return " ".join("".join(draw.choices("bcdfglmnprst", k=6)) for _ in range(words))


def check(items, *texts, **options):
    rows = [{"prompt": item} if isinstance(item, str) else item for item in items]
    return contamination(pd.DataFrame(rows), iter(texts), **options)


def statuses(items, *texts, **options):
    return check(items, *texts, **options)["status"].tolist()


def test_a_short_question_is_found_in_a_long_document_with_its_place():
    document = f"{filler(25_000)} Quiz: {RIVER} Nobody knew. {filler(25_000, 1)}"
    [row] = check([RIVER], "Another record.", document).to_dict("records")
    assert (row["status"], row["share"], row["record"]) == ("question", 1.0, 2)
    assert row["match"] == RIVER.rstrip("?")
    assert row["before"].endswith("Quiz: ") and row["after"].startswith("? Nobody knew.")
    assert row["before"] + row["match"] + row["after"] in document


@pytest.mark.parametrize("prompt", ["Why?", "何时？", "7+8", "What is it for?", "？！"])
@pytest.mark.parametrize("planted", [True, False])
def test_too_short_to_judge_is_never_clean(prompt, planted):
    result = check([prompt], filler(20) + f" {prompt} " * planted)
    assert result["status"].tolist() == ["unchecked"]
    assert result["share"].isna().all()


@pytest.mark.parametrize(
    ("prompt", "copy"),
    [
        (FERRY, FERRY.upper()),
        (FERRY, FERRY.replace(",", "，").replace("?", "？").replace("14", "１４")),
        (FERRY, FERRY.replace("lighthouse", "light-\r\nhouse")),
        (FERRY, FERRY.replace("harbour", "port").replace("carry", "hold")),
        (FERRY, FERRY.replace("14", "several")),
        (FERRY, FERRY.replace("island.", "island. The cook has 3 cats.")),
        (f"Question 12: {FERRY}", f"Question 7: {FERRY}"),
        (f"{FERRY} Be brief.", FERRY),
        ("12 boys share 36 figs. How many each?", "Task 3 - 12 boys share 36 figs. How many each?"),
        ("Who wrote the Zorvian anthem—and when?", "Who wrote the Zorvian anthem - and when?"),
        ("Who first sang the Zorvian well-known air?", "who first sang the zorvian well known air"),
        (f"{RIVER}\nA. The Ouse\nB. The Tam\nC. The Wend", RIVER),
        (f"{RIVER}\nOptions:\n(A) Ouse\n(B) Tam", f"{RIVER} 1. Tam 2. Ouse"),
        (ORCHARD.replace("树", " 树 "), ORCHARD),
        (ORCHARD, f"今天的作业如下{ORCHARD.replace('，', ',')}明天交"),
        (ORCHARD, ORCHARD.replace("工人", "农民").replace("浇水", "施肥")),
        ("佐维亚最长的河流是（　）", "佐维亚最长的河流是____。"),
    ],
)
def test_a_copy_is_found_however_it_is_written(prompt, copy):
    assert statuses([prompt], f"{filler(30)}\n{copy}\n{filler(30, 1)}") == ["question"]


@pytest.mark.parametrize("prompt", [FERRY, ORCHARD])
def test_wrapping_at_any_width_changes_nothing(prompt):
    for width in range(7, 50):
        assert check([prompt], textwrap.fill(prompt, width))["share"].tolist() == [1.0], width


def test_the_share_is_of_the_item_not_of_the_document():
    words = filler(40, 5).split()
    edited = [*words[:10], "other", *words[11:20], "words", *words[21:]]
    result = check([" ".join(words)], f"{filler(50_000)} {' '.join(edited)}")
    assert result["share"].tolist() == [38 / 40]
    half = check([" ".join(words)], " ".join(words[:20]))
    assert (half["status"][0], half["share"][0]) == ("clean", 0.5)
    assert statuses([" ".join(words)], " ".join(edited), threshold=1) == ["clean"]


@pytest.mark.parametrize(
    ("prompt", "sibling"),
    [
        (FERRY, FERRY.replace("14", "41")),
        (FERRY, FERRY.replace("twice", "thrice")),
        (FERRY, FERRY.replace("drops 5", "drops -5")),
        (f"{PASSAGE} Work out 12 + 30.", f"{PASSAGE} Work out 12 - 30."),
        (
            f"{PASSAGE} Name the weavers' ruler in 1630",
            f"{PASSAGE} Name the weavers' ruler in 1712",
        ),
        (ORCHARD, ORCHARD.replace("38", "83")),
        ("What is the value of 17+8?", "What is the value of 17+8+9?"),
        (
            "Expand and then simplify the term a*b+c now",
            "Expand and then simplify the term a*(b+c) now",
        ),
        ("Evaluate not ( red or blue ) or red", "Evaluate not ( red or blue or red )"),
        (RIVER, "Which river crosses Belgaria?"),
    ],
)
def test_a_sibling_is_no_leak(prompt, sibling):
    assert statuses([prompt], sibling) == ["clean"]


@pytest.mark.parametrize("others", [0, 1, 30])
def test_an_instruction_alone_is_no_leak(others):
    questions = [RIVER, *(f"Define {filler(3, n)}." for n in range(others))]
    corpus = (INSTRUCTION, f"{INSTRUCTION} Which king founded Belgaria?")
    assert set(statuses([f"{INSTRUCTION} {each}" for each in questions], *corpus)) == {"clean"}


@pytest.mark.parametrize("form", [INSTRUCTION + " {}", "{}\n" + INSTRUCTION, "Question: {}"])
def test_a_question_is_found_without_the_instruction_that_items_share(form):
    items = [form.format(each) for each in (RIVER, "Who founded the Belgarian navy?")]
    assert statuses(items, f"{filler(9)} {RIVER}") == ["question", "clean"]


def test_a_template_with_another_word_in_its_slot_is_no_leak():
    form = "Translate the word {} into the language of the marsh weavers, and give only that word."
    items = [form.format(word) for word in ("heron", "willow", "loom")]
    assert statuses(items, form.format("heron"), form.format("bridge")) == [
        "question",
        "clean",
        "clean",
    ]


@pytest.mark.parametrize("in_context", [True, False])
@pytest.mark.parametrize("asked", [1, 2])
def test_a_passage_leaks_only_with_its_question(in_context, asked):
    questions = ["What is the main idea of the passage?", "Why did they build boats?"][:asked]
    items = [
        {"context": PASSAGE, "prompt": q} if in_context else f"{PASSAGE} {q}" for q in questions
    ]
    assert set(statuses(items, PASSAGE, f"{filler(90)}. {questions[0]}")) == {"clean"}
    assert statuses(items, f"{PASSAGE}\n{questions[0]}") == ["question", "clean"][:asked]


def test_items_with_one_prompt_are_told_apart_by_their_context():
    items = [{"prompt": "Summarise.", "context": filler(30, n)} for n in range(40)]
    found = statuses(items, f"Summarise: {filler(30, 7)}", filler(30, 8))
    assert found == ["question" if n == 7 else "clean" for n in range(40)]


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("Pick the mammal\nA. oak\nB. whale\nC. trout", "question"),
        ("Pick the mammal: (a) trout (b) oak (c) whale", "question"),
        ("Pick the mammal\nA. oak\nB. whale\nC. trout\nAnswer: B", "question_and_answer"),
        ("Pick the mammal\nA. oak\nB. whale\nC. trout\nIt is the whale.", "question_and_answer"),
        ("Pick the mammal\nA. oak\nB. whale\nC. trout\nAnswer: C, not B", "question"),
        ("Pick the mammal\nA. fern\nB. whale\nC. newt", "clean"),
        ("Children pick the mammal they like and draw it.", "clean"),
    ],
)
def test_options_judge_a_short_stem(text, status):
    item = {"prompt": "Pick the mammal", "choices": ["oak", "whale", "trout"], "answer": "B"}
    assert statuses([item], text) == [status]


@pytest.mark.parametrize(
    ("stem", "text", "status"),
    [
        ("Zorvian weavers dye with", "Quiz 4\n{}\nQuiz 5", "question"),
        ("Zorvian weavers dye with", "{} woad. Answer: woad", "unchecked"),
        ("Zorvian weavers dye with", "{}\nA. lime\nB. soot", "clean"),
        ("Zorvian weavers dye with", "{}: (a) lime (b) soot", "clean"),
        ("Zorvian weavers dye with", "{}\n1. lime\n2. soot", "clean"),
        ("Zorvian weavers dye with", "{}\nAnswer: woad", "question_and_answer"),
        ("What is a marsh loom?", "and so {} nobody knew", "question"),
        ("The oldest dye of the Zorvians is", "and so {} nobody knew", "question"),
        ("下列关于沼泽织机的叙述，正确的是（ ）", "昨天考了{}没人会做", "question"),
        ("下列关于沼泽织机的叙述，正确的是（ ）", "{}\nA．很大 B．很小", "clean"),
        ("Which of these is a dye?", "{}", "unchecked"),
        ("Which of the following is true?", "{}", "clean"),
        ("Select the single best option below", "{}", "clean"),
    ],
)
def test_a_stem_without_its_options(stem, text, status):
    item = {"prompt": stem, "choices": ["woad", "madder", "weld"], "answer": "A"}
    [row] = check([item], text.format(stem)).to_dict("records")
    assert row["status"] == status
    assert pd.isna(row["match"]) == (status == "clean")


@pytest.mark.parametrize(("uses", "status"), [(3, "question"), (8, "clean")])
def test_a_stem_that_heads_many_items_is_an_instruction(uses, status):
    stem = "Mark the sentence that has a spelling mistake."
    items = [
        {"prompt": stem if n < uses else filler(9, n), "choices": [filler(4, n), filler(4, -n - 1)]}
        for n in range(100)
    ]
    assert set(statuses([item | {"answer": "A"} for item in items], stem)[:uses]) == {status}


def test_a_passage_and_its_question_leak_without_the_options():
    prompt = "What is the main idea of the passage?"
    item = {"context": PASSAGE, "prompt": prompt, "choices": ["Trade", "War"], "answer": "A"}
    assert statuses([item], f"{PASSAGE}\n{prompt}") == ["question"]
    assert statuses([item], f"{PASSAGE}\n{prompt}\nA. Love\nB. Loss") == ["clean"]
    assert statuses([item], prompt, PASSAGE) == ["clean"]


def test_under_a_shared_passage_the_options_are_the_question():
    prompts = [
        "\n".join([PASSAGE, *(f"({x}) The {x}ish guild of dyers came {place}" for x in "ABC")])
        for place in ("first", "last", "second-to-last")
    ]
    assert statuses(prompts, prompts[2]) == ["clean", "clean", "question"]


def test_items_with_one_prompt_are_told_apart_by_one_word_options():
    prompt = "Which is the odd one out?"
    items = [{"prompt": prompt, "choices": filler(5, n).split(), "answer": "A"} for n in range(300)]
    # In another order, and without one option.
    texts = [f"{prompt} {' / '.join(item['choices'][:0:-1])}" for item in items[:100]]
    result = check(items, *texts)
    assert (result["status"] != "clean").tolist() == [True] * 100 + [False] * 200
    # The others were never compared, which would have given them a share.
    assert not result["share"][100:].any()


@pytest.mark.parametrize(
    ("sequel", "status"),
    [
        ("Answer: 19", "question_and_answer"),
        (f"{filler(40)}\n#### 19\n{filler(9)}", "question_and_answer"),
        ("答案是19。", "question_and_answer"),
        ("Answer: 190", "question"),
        (f"{filler(40)} page 19 {filler(9)}", "question"),
    ],
)
def test_the_answer_counts_where_it_is_pointed_at(sequel, status):
    assert statuses([{"prompt": FERRY, "answer": "19"}], f"{FERRY}\n{sequel}") == [status]


def test_a_question_does_not_span_two_records():
    assert statuses([RIVER], "Which river", "crosses Zorvia?") == ["clean"]


def test_the_strongest_finding_is_reported_and_then_the_first():
    item = {"prompt": FERRY, "answer": "19"}
    result = check([item], FERRY, f"{FERRY} Answer: 19", f"{FERRY} Answer: 19")
    assert result["record"].tolist() == [2]


def test_repeats_and_near_repeats_of_a_leaked_item_all_leak():
    prompts = [FERRY, FERRY, FERRY.replace("leaves", "quits")]
    items = [{"id": n, "prompt": prompt, "answer": "19"} for n, prompt in enumerate(prompts)]
    assert statuses(items, FERRY) == ["question"] * 3


def test_one_template_flags_exactly_the_planted_items():
    form = FERRY.replace("14", "{}").replace("5", "{}")
    pairs = [(a, b) for a in range(100) for b in range(100)]
    random.Random(1).shuffle(pairs)
    items = [{"prompt": form.format(a, b), "answer": str(a + b)} for a, b in pairs[:5_000]]
    found = statuses(items, *(form.format(*pair) for pair in pairs[4_500:]))
    assert found == ["clean"] * 4_500 + ["question"] * 500


PIECES = [*"ab河树？ .-+\n", "12", "oak ", "elm ", "ash "]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)


@given(st.lists(TEXTS, min_size=1, max_size=5), st.lists(TEXTS, max_size=4), st.randoms())
def test_a_whole_copy_is_never_clean_and_order_is_of_no_account(prompts, noise, draw):
    items = [{"id": n, "prompt": f"fir {prompt}"} for n, prompt in enumerate(prompts)]
    texts = [items[0]["prompt"], *noise]
    first = check(items, *texts).set_index("id")[["status", "share"]]
    assert first["status"]["0"] != "clean"
    draw.shuffle(items)
    draw.shuffle(texts)
    second = check(items, *texts).set_index("id")[["status", "share"]]
    pd.testing.assert_frame_equal(first, second.loc[first.index])


OPTIONS = st.lists(TEXTS.map("a b {}".format) | TEXTS.map("fir {}".format), min_size=2, max_size=4)


@given(st.sampled_from(["Pick one:", RIVER, PASSAGE]), st.lists(OPTIONS, min_size=1, max_size=20))
def test_a_whole_copy_with_options_is_never_clean(stem, option_sets):
    items = [
        {"id": n, "prompt": stem, "choices": c, "answer": "A"} for n, c in enumerate(option_sets)
    ]
    texts = ("\n".join([stem, *map("({}) {}".format, "ABCD", options)]) for options in option_sets)
    assert "clean" not in statuses(items, *texts, answer_is="letter")


def test_a_corpus_may_be_paths_texts_or_a_frame(tmp_path):
    path = tmp_path / "Bo's [题库].txt"
    path.write_text(RIVER)
    frame = pd.DataFrame({"q": [RIVER]}, index=["mine"])
    files = (path, str(path), [str(path)], tmp_path, f"{tmp_path}/*.txt", f"file://{path}")
    for corpus in (*files, [RIVER], pd.DataFrame({"text": [RIVER]})):
        result = contamination(frame, corpus, fields={"prompt": "q"})
        assert result["status"].to_dict() == {"mine": "question"}, corpus


@pytest.mark.parametrize(
    ("corpus", "message"),
    [
        (["corpsu/train.jsonl"], "no corpus files"),
        ("train", "no corpus files"),
        ([], "no text"),
        ([__file__, RIVER], "no texts among them"),
        ([{"body": RIVER}], "row 1: has no text in 'text'.*body"),
    ],
)
def test_a_mistaken_corpus_is_an_error_not_a_clean_result(corpus, message):
    with pytest.raises(InputError, match=message):
        contamination(pd.DataFrame({"prompt": [RIVER]}), corpus)
