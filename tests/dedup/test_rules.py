"""What is a duplicate, a conflict, a family or none of these."""

import random
import textwrap

import pandas as pd
import pytest

from evalstrata.api.dedup import dedup
from evalstrata.core.errors import InputError

STORY = (
    "A baker in the village keeps 14 sacks of flour in a dry shed behind her shop, and the miller "
    "is due with 9 more on a wooden cart. She stacks them with care beside the door, sweeps the "
    "floor and writes each delivery in a small book. How many sacks will the shed hold?"
)
CHINESE = "图书馆新买来120本故事书，老师平均分给4个班的同学阅读，请问每个班一共能分到多少本？"
SETTING = (
    "Let f be the polynomial that sends each real number to its square plus one, and let g be the "
    "polynomial that sends it to three times its cube minus two. Both are taken over the ring of "
    "integers modulo seven, written with the highest power leading. Find the {} of f and g."
)
INSTRUCTION = (
    "You are a careful assistant sitting an exam. Read the question and think it through step "
    "by step. Do not guess, and do not use outside tools of any kind. Keep your reasoning short, "
    "then give your final answer on a line of its own, in plain words, with nothing after it. "
)
CHINESE_INSTRUCTION = (
    "你是一位严谨的助手。请仔细阅读下面的题目，逐步推理，不要使用任何外部工具，也不要随意猜测。"
    "推理过程应当简洁清楚，最后请把答案单独写在一行，后面不要再附加任何其他内容。"
)
PASSAGE = (
    "The lighthouse on Varn Rock was built after ships sank in one winter. Its keepers rowed out "
    "every fortnight, carrying oil and biscuit, until a cable from the mainland made the lamp "
    "electric and the last of them retired to grow leeks."
)
PETS = ["cat", "trout", "wren", "newt"]
CODE = "def f(s):\n    for c in s:\n        s += c\n    return s.split({})\nWhat does f({}) give?"


def ask(prompt, answer="23", **more):
    return {"prompt": prompt, "answer": answer, **more}


def judge(*items, **options):
    frame = pd.DataFrame([{"id": f"{n:05}", **item} for n, item in enumerate(items)])
    return dedup(frame, **options)


def changed(old, new, answer="23"):
    assert old in STORY
    return ask(STORY, answer), ask(STORY.replace(old, new), answer)


DUPLICATES = {
    "other subject": (ask(STORY, domain="maths"), ask(STORY, domain="trade")),
    "shuffled options": (
        ask("Pick the mammal", "A", choices=PETS),
        ask("Pick the mammal", "D", choices=PETS[::-1]),
    ),
    "shuffled, with none of the above last": (
        ask("Pick the mammal", "A", choices=["cat", "wren", "None of the above"]),
        ask("Pick the mammal", "B", choices=["wren", "cat", "None of the above"]),
    ),
    "shuffled multi-select": (
        ask("Pick those that swim", "BD", choices=PETS),
        ask("Pick those that swim", "AC", choices=PETS[::-1]),
    ),
    "upper case": (ask(STORY), ask(STORY.upper())),
    "lower case": (ask("Name the UK capital", "London"), ask("name the uk capital.", "london")),
    "wrapped": (ask(STORY), ask(textwrap.fill(STORY, 30))),
    "half width": (ask(CHINESE), ask(CHINESE.replace("，", ", ").replace("？", "?"))),
    "spaced sum": (ask("7+8", "15"), ask("7 + 8", "15.0")),
    "key spelling": (ask(STORY, "1,200"), ask(STORY, "$1200.00")),
    "passage moved": (ask("Who left?", context=PASSAGE), ask(f"{PASSAGE} Who left?")),
    "Chinese filler": (ask(CHINESE), ask(CHINESE.replace("一共", "总共"))),
    "Chinese idle word": (ask(CHINESE), ask(CHINESE.replace("阅读", "翻看"))),
    "filler without a key": changed("a dry", "the very dry", None),
    "filler in the question": changed("hold?", "hold in total?"),
    "idle word": changed("wooden", "rickety"),
    "adverb in the question": changed("shed hold", "shed safely hold"),
    "verb in the question": changed("hold?", "contain?"),
    "grammar in the question": changed("will the", "does the"),
    "last word": (ask(STORY[:-1] + " tonight?"), ask(STORY[:-1] + " hereafter?")),
    "first word": (ask("Nowadays a" + STORY[1:]), ask(STORY)),
    "word of a short sentence": tuple(ask(f"It {w} 3. {STORY}") for w in ("sells", "trades")),
    "typo in the setting": changed("village", "vilage"),
    "typo in the question": changed("many sacks", "many scaks"),
    "clause added": changed("with care", "with care, as it has been done for ages,"),
    "instruction added": (ask(STORY), ask(f"{STORY} Please show your work in full.")),
    "word of one long sentence": tuple(
        ask(PASSAGE.replace(". Its", " and its").replace("biscuit", w)) for w in ("bread", "tea")
    ),
    "Chinese synonym": tuple(ask(CHINESE.replace("买来", w)) for w in ("挑选", "选购")),
    "Chinese word of time": tuple(ask(w + CHINESE) for w in ("早上", "清晨")),
    "Chinese word in the question": (ask(CHINESE), ask(CHINESE.replace("能", "可以"))),
    "Chinese filler, two ways": tuple(ask(CHINESE.replace("请问", w)) for w in ("此后", "之后")),
    "code copy": (ask(CODE.format("','", "'a'")), ask(CODE.format("','", "'a'"))),
    "signal on one side": (ask(STORY, difficulty_signals={"reasoning_steps": 2}), ask(STORY)),
}
KIN = {
    "question": (ask(SETTING.format("sum"), "1"), ask(SETTING.format("product"), "2")),
    "question, same key": (ask(SETTING.format("degree")), ask(SETTING.format("resultant"))),
    "number": changed("14", "41"),
    "number in words": changed("a wooden", "one wooden"),
    "sign": (ask(STORY.replace("9", "5 + 4")), ask(STORY.replace("9", "5 - 4"))),
    "negation": changed("is due", "is not due"),
    "opposite": tuple(ask(STORY.replace("due", f"{w} to come")) for w in ("likely", "unlikely")),
    "terse sentence": tuple(ask(f"{PASSAGE} It is a {w}. How many legs?") for w in ("cat", "dog")),
    "word, stock options": tuple(
        ask(STORY.replace("wooden", word), "A", choices=["Wrong, Wrong", "Not wrong, Wrong"])
        for word in ("wooden", "stolen")
    ),
    "grid": (ask("Transpose:\n1 2\n3 4", None), ask("Transpose:\n1 2 3 4", None)),
    "subject of a short stem": tuple(
        ask(f"Keepers of the {w} breed know it as a kind of", "A", choices=PASSAGE.split(", "))
        for w in ("tabby", "ginger")
    ),
    "neighbours swapped": tuple(
        ask(STORY.replace("sweeps", w)) for w in ("cats chase dogs", "dogs chase cats")
    ),
    "fact added": changed("with care", "with care, whose grey roof tiles leak badly,"),
    "pronoun": changed("She stacks", "He stacks"),
    "direction": tuple(ask(STORY.replace("beside", w)) for w in ("above", "below")),
    "name first": tuple(ask(STORY.replace("She", w)) for w in ("Odile", "Ulrike")),
    "Chinese thing asked for": tuple(
        ask(f"学校操场边有一块直角三角形的花坛，两条直角边分别长6米和8米，它的{w}是多少？", "24")
        for w in ("面积", "周长")
    ),
    "contraction": changed("is due", "isn't due"),
    "thing asked for": changed("the shed hold", "the cart hold"),
    "name": (ask(STORY.replace("the miller", "Ode")), ask(STORY.replace("the miller", "Ulf"))),
    "roles swapped": (
        ask(STORY),
        ask(STORY.replace("baker", "@").replace("miller", "baker").replace("@", "miller")),
    ),
    "word, no key": changed("wooden", "rickety", None),
    "word, yes-no key": changed("wooden", "rickety", "yes"),
    "word and key": (ask(STORY), ask(STORY.replace("wooden", "rickety"), "24")),
    "key on one side": (ask(STORY), ask(STORY, None)),
    "each accepts the other": (ask(STORY, "23", also_accepted=["many"]), ask(STORY, "many")),
    "Chinese negation": (ask(CHINESE), ask(CHINESE.replace("平均", "不平均"))),
    "Chinese question": (ask(CHINESE), ask(CHINESE.replace("每个班", "每个组"))),
    "signals": tuple(ask(STORY, difficulty_signals={"reasoning_steps": n}) for n in (2, 5)),
    "passage": (ask("Who left?", context=PASSAGE), ask("What did they carry?", context=PASSAGE)),
    "passage in the prompt": (
        ask(f"{PASSAGE} Why was it built, and in which season did that come to seem urgent?"),
        ask(f"{PASSAGE} What vegetable occupied its final keeper once he was back on land?"),
    ),
    "setting after an instruction": tuple(
        ask(INSTRUCTION + SETTING.format(word)) for word in ("sum", "product")
    ),
    "both A and B": (
        ask("Which swim?", "D", choices=["trout", "newt", "wren", "Both A and B"]),
        ask("Which swim?", "D", choices=["wren", "newt", "trout", "Both A and B"]),
    ),
    "A和B": (
        ask("哪些会游泳？", "D", choices=["鱼", "蛙", "鸟", "A和B都对"]),
        ask("哪些会游泳？", "D", choices=["鸟", "蛙", "鱼", "A和B都对"]),
    ),
    "code punctuation": (ask(CODE.format("','", "'a'")), ask(CODE.format("';'", "'a'"))),
    "code case": (ask(CODE.format("", "'abc'"), "1"), ask(CODE.format("", "'Abc'"), "2")),
    "code spaces": (ask(CODE.format("", "'a b'")), ask(CODE.format("", "'a  b'"))),
    "code indent": (ask(CODE), ask(CODE.replace("    return", "        return"))),
    "factorial": (ask("What is 5!?", None), ask("What is 5?", None)),
    "derivative": (ask("Find f'(2).", "4"), ask("Find f(2).", "3")),
    "blank": (ask("___ cats chase dogs", None), ask("cats chase ___ dogs", None)),
    "symbol case": (ask("What is Co made of?", None), ask("What is CO made of?", None)),
    "genotype": (ask("基因型为AA的个体占多少？", "1"), ask("基因型为Aa的个体占多少？", "2")),
    "vitamin A": (ask(f"{STORY} Is vitamin A there?"), ask(f"{STORY} Is vitamin there?")),
    "quoted comma": (ask('Who eats in "Eat, Ann"?', "1"), ask('Who eats in "Eat Ann"?', "2")),
    "options of punctuation": (
        ask("Pick one", "A", choices=["So, go", "So go"]),
        ask("Pick one", "A", choices=["So; go", "So go"]),
    ),
}
STRANGERS = {
    "other options": (
        ask("Pick the mammal", "A", choices=PETS),
        ask("Pick the mammal", "A", choices=["cat", "eel", "owl", "toad"]),
    ),
    "other passage": (ask("Who left?", context=PASSAGE), ask("Who left?", context=STORY)),
    "short": (ask("Why?"), ask("何时？"), ask("7+8"), ask("7-8"), ask("👍"), ask("👎")),
    "superscript": (ask("What is 3²?"), ask("What is 32?")),
    "brackets": (ask("(1+2)*3"), ask("1+2*3")),
    "instruction": (ask(INSTRUCTION + "Name a bird."), ask(INSTRUCTION + "Who won?")),
    "instruction last": (ask("Name a bird. " + INSTRUCTION), ask("Who won? " + INSTRUCTION)),
    "instruction around": tuple(
        ask(f"{INSTRUCTION}{question} Answer in one word.") for question in ("Who won?", "Why ice?")
    ),
    "instruction as context": tuple(ask(q, context=INSTRUCTION) for q in ("Who won?", "Why ice?")),
    "Chinese instruction": tuple(ask(CHINESE_INSTRUCTION + q) for q in ("谁赢了？", "冰为何浮？")),
}


@pytest.mark.parametrize("case", DUPLICATES)
def test_duplicates(case):
    result = judge(*DUPLICATES[case])
    assert result["status"].tolist() == ["kept", "duplicate"]
    assert result["match_id"][1] == result["family"][1] == "00000"
    assert result["similarity"][1] >= 0.8


@pytest.mark.parametrize("case", KIN)
def test_look_alikes_stay_as_one_family(case):
    result = judge(*KIN[case])
    assert result["status"].tolist() == ["kept", "kept"]
    assert result["family"].nunique() == 1


@pytest.mark.parametrize("case", STRANGERS)
def test_strangers_stay_apart(case):
    result = judge(*STRANGERS[case])
    assert set(result["status"]) == {"kept"}
    assert result["family"].tolist() == result["id"].tolist()


def test_items_without_tokens_survive():
    assert set(judge(ask("?!"), ask("…"), ask(";"))["status"]) == {"kept"}


@pytest.mark.parametrize(
    "items",
    [
        (ask(STORY), ask(STORY, "24")),
        (ask(STORY), ask(STORY), ask(STORY.upper(), "24"), ask(STORY.replace("a dry", "the dry"))),
        (ask("Pick", "A", choices=PETS), ask("Pick", "A", choices=PETS[::-1])),
        (ask("Cobalt?", "A", choices=["Co", "CO"]), ask("Cobalt?", "A", choices=["CO", "Co"])),
        (ask("What ends a C statement?", ";"), ask("What ends a C statement?", ":")),
        tuple(ask("What is shown?", str(n)) for n in range(100)),
    ],
)
def test_one_question_with_different_keys_is_a_conflict(items):
    result = judge(*items)
    assert set(result["status"]) == {"conflict"}
    assert result["family"].nunique() == 1
    assert (result["match_id"] != result["id"]).all()


def test_a_removal_names_a_kept_item_that_it_matches_directly():
    second = STORY.replace("wooden", "rickety").replace("dry", "cool")
    third = second.replace("sweeps", "mops").replace("small", "green")
    result = judge(ask(STORY), ask(second), ask(third))
    assert result["status"].tolist() == ["kept", "duplicate", "kept"]
    assert result["family"].nunique() == 1


def test_threshold_one_removes_only_exact_repeats():
    result = judge(*changed("wooden", "rickety"), ask(STORY.lower()), threshold=1.0)
    assert result["status"].tolist() == ["kept", "kept", "duplicate"]


def test_row_order_changes_nothing():
    items = [item for cases in (DUPLICATES, KIN, STRANGERS) for c in cases.values() for item in c]
    frame = pd.DataFrame([{"id": f"q{n}", **item} for n, item in enumerate(items)])
    shuffled = dedup(frame.sample(frac=1, random_state=3))
    pd.testing.assert_frame_equal(shuffled.sort_index(), dedup(frame))


@pytest.mark.parametrize("size", [40, 3000])
def test_a_template_makes_no_family_but_its_repeats_are_found(size):
    items = [ask(STORY.replace("14", str(n)), str(n + 9)) for n in range(size)]
    copies = [items[7], ask(items[8]["prompt"].replace("a dry", "the dry"), "17")]
    copies.append(ask(items[9]["prompt"].replace("wooden", "rickety"), "18"))
    result = judge(*items, *copies)
    assert result["status"].tolist() == ["kept"] * size + ["duplicate"] * 3
    assert result["family"].nunique() == size


def test_questions_with_one_key_stay_behind_a_preamble():
    preamble = CHINESE_INSTRUCTION + "答案不超过10个字。"
    towns = [first + second for first in "青柳枫桐槐松" for second in "溪川岭湾桥田泉"]
    result = judge(*(ask(f"{preamble}{town}是座古城，它位于哪个省？", "浙江") for town in towns))
    assert set(result["status"]) == {"kept"}


def test_kin_are_found_behind_a_preamble_that_hundreds_share():
    draw = random.Random(1)
    words = ["".join(draw.choices("abcdefgh", k=6)) for _ in range(2000)]
    preamble = " ".join(words[:400]) + ". "
    questions = [" ".join(draw.sample(words, 25)) for _ in range(300)]
    result = judge(*(ask(preamble + q) for q in [*questions, questions[0] + " twice"]))
    assert set(result["status"]) == {"kept"}
    assert result["family"].tolist() == [*result["id"][:300], "00000"]


def test_a_chain_of_look_alikes_makes_no_giant_family():
    draw = random.Random(1)
    words = ["".join(draw.choices("abcdefgh", k=6)) for _ in range(400)]
    result = judge(*(ask(" ".join(words[n : n + 40]), str(n)) for n in range(0, 360, 3)))
    assert result["family"].value_counts().max() <= 30


def test_a_context_that_many_share_is_no_passage():
    result = judge(*(ask(f"What is {n} squared?", context=PASSAGE) for n in range(50)))
    assert result["family"].nunique() == 50


def test_the_frame_keeps_its_index_and_a_preferred_copy_survives():
    frame = pd.DataFrame({"id": [1, 2], "q": ["Why?", "why"]}, index=["x", "y"])
    result = dedup(frame, {"prompt": "q"}, prefer=[2])
    assert result["status"].to_dict() == {"x": "duplicate", "y": "kept"}


@pytest.mark.parametrize("size", [0, 1])
def test_tiny_frames(size):
    assert dedup(pd.DataFrame({"prompt": ["Why?"]})[:size])["status"].tolist() == ["kept"] * size


@pytest.mark.parametrize(
    ("options", "named"),
    [({"threshold": 80}, "threshold"), ({"embeddings": {"model": "some/other"}}, "commit hash")],
)
def test_bad_options_are_named(options, named):
    with pytest.raises(InputError, match=named):
        judge(ask("Why?"), **options)
