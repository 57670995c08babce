import doctest
import json
import subprocess
import sys
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalstrata.core.errors import InputError
from evalstrata.scoring import scorers
from evalstrata.scoring.replies import finished_part
from evalstrata.scoring.scorers import score_reply

TREES = ["oak", "elm", "Scots pine", "yew"]


def cases(table):
    """Rows of `key | outcome | reply`; `\\n` in a reply is a line end."""
    rows = (line.split(" | ", 2) for line in table.strip().splitlines())
    return [(key.strip(), outcome, reply.replace("\\n", "\n")) for key, outcome, reply in rows]


NUMBERS = r"""
4200 | correct | 4,200
4200 | correct | 4{,}200
4200 | correct | $4200.00
4200 | correct | 4200.
4200 | correct | 4200元
4200 | correct | ４２００
4200 | correct | ４，２００
4200 | correct | 4 200
4200 | correct | 4.2e3
4200 | correct | $4.2 \times 10^{3}$
4200 | correct | 四千二百
4200 | correct | 答：四千二百元。
4200 | correct | 四千二
4200 | correct | four thousand two hundred
4200 | correct | So it costs \boxed{\$4{,}200} for 3 weeks.
4200 | correct | 12 * 350 = 4200\n#### 4,200\nThat took 2 steps.
4200 | correct | **Answer:** 4200 dollars for 12 months
4200 | correct | **Final Answer**\n\n$$4200$$\n\nChecked 2 times.
4200 | correct | The total is **4200** over 12 months.
4200 | correct | She pays 4200 (12 times 350).
4200 | correct | {"reasoning": "The answer is 7 at first", "answer": "12 * 350 = 4200"}
4200 | correct | {"answer": 4200, "confidence": 9}
4200 | correct | <answer>4200</answer> in 2 steps
4200 | correct | Answer: 4100. No, the final answer is 4200.
4200 | correct | She pays $4200 for 12 months if she stays 1 year.
4200 | correct | The price of 12 months in 2 towns is 4200.
4200 | correct | It takes 12 * 350 = 4200 steps to climb 9 towers.
4200 | unparsed | {"reasoning": "maybe 4200", "answer": "unknown"}
6 | wrong | 16
6 | wrong | -6
6 | wrong | −6
6 | wrong | 负6
6 | wrong | -$6
6 | wrong | 0.6
6 | wrong | .6
6 | wrong | 6万
6 | wrong | 6 million
6 | wrong | 6/7
6 | wrong | Answer: 7. With 1 less it would be 6.
6 | correct | It is 6, I think, yes
6 | correct | 一共有6个苹果。
6 | correct | 6千米
6 | correct | 6 m^2
6 | correct | 6 cm²
6 | correct | Six.
6 | correct | x = 6
6 | correct | Work:\n- 2 rows of 3\n- 6 in all
6 | unparsed | 5 or 6
6 | unparsed | Answer: 6 or 7
6 | unparsed | 5-6
6 | unparsed | 2 + 6
6 | unparsed | 6²
6 | unparsed | \sqrt{6}
6 | unparsed | 6\pi
6 | unparsed | 6/0
6 | unparsed | It is not 6.
6 | unparsed | I cannot tell.
1 | unparsed | One of them is missing.
1 | unparsed | 一定
9 | unparsed | 9^9^9^9
200 | correct | 先是100，200才对
60000 | correct | 6万
-3 | correct | The answer is -3.
0 | correct | Answer: 0
0.35 | correct | 35%
35 | correct | 35%
35% | correct | 0.35
35% | correct | 百分之35
35% | correct | 百分之三十五
0.35 | wrong | 35
35% | wrong | 0.35%
2 km | wrong | 2 m
2 km | wrong | 2 kg
2 km | correct | 2
2 km | correct | 2000 m
2 km | correct | 2公里
2 km | correct | 2 Kilometers
2 km | correct | It is 2 in total
5 mW | wrong | 5 MW
$5 | wrong | 5 cents
$5 | correct | 5 dollars
3/4 | correct | 0.75
3/4 | correct | $\frac{3}{4}$
-3/4 | correct | -\dfrac34
3/4 | correct | 四分之三
1.5 | correct | 1 1/2
1.5 | correct | 1\frac{1}{2}
2/3 | correct | 0.667
2/3 | wrong | 0.67
0.3 | correct | 0.30000000000000004
1000000 | wrong | 1000001
900719925474099312345 | wrong | 900719925474099312346
3, 4 | error | 4
4200 | correct | 4，200
4200 | correct | RMB4200
4200 | correct | 4千2百
4200 | correct | 4千2
15000 | correct | 1万5000元
15000 | correct | 1 万 5 千
10005 | correct | 1万零5
120000000 | correct | 1亿2000万
15000 | correct | 1.5萬
6000000 | correct | $6m
6 | wrong | 6bn
6 | unparsed | 6M
18 | correct | 16. Then she adds 2 to get 18.
18 | correct | 2020年。他当时18岁。
300 | correct | 300 K
300 K | correct | 300K
6 | correct | It is six, I think
4200 | correct | 一共四千二百元
6 | correct | 一共有六个。
6 | unparsed | I do not think it is six
6 | unparsed | 没有六个
1 | unparsed | That is one possibility.
6 | wrong | 1万6
6 | wrong | The answer is negative 6
-6 | correct | minus 6
-6 | correct | 零下6度
6.5 | correct | 6½
6.5 | correct | 6 and a half hours
6.5 | correct | 6个半小时
2 km | correct | 2 KM
4200 | correct | It's 4200, not 4100.
6 | correct | It is 6, I am 100% sure.
4200 | correct | 4200\n\nExplanation: 42 boxes of 100.
4200 | correct | 4200. There are 42 boxes of 100 each.
4200 | correct | 4200，因为42乘以100。
6 | correct | 1. Take 2 rows of 3.\n2. That makes 6.
4200 | correct | Answer: 4100. Wait, that's wrong, it's 4200.
4200 | correct | 答案是4100。不对，应该是4200。
4200 | correct | Answer: 4200. Wait, 42 boxes of 100, so yes.
6 | unparsed | It isn't 6
6 | unparsed | between 5 and 6
6 | unparsed | more than 6
6 | unparsed | sqrt(6)
6 | unparsed | Answer: 6, 7
6 | unparsed | \boxed{5} or \boxed{6}
6 | unparsed | - 6
9 | unparsed | 9**9**9**9
1 | unparsed | 1e999999999
"""

CHOICES = r"""
C | correct | 答案是C。
C | correct | 答案：Ｃ
C | correct | 我选C
C | correct | 故选：C。
C | correct | 【答案】C
C | correct | 正确答案为选项C，因为A不对。
C | correct | 不选A，应该选择C项
C | correct | 选项C正确
C | correct | Answer: **(C)**
C | correct | **Answer**: C
C | correct | ANSWER: $C$
C | correct | \boxed{\text{C}}
C | correct | answer: c
C | correct | c
C | correct | (c)
C | correct | C.
C | correct | C) Scots pine
C | correct | C. Scots pine\n\nIt keeps its needles.
C | correct | scots pine
C | correct | The answer is Scots pine.
C | correct | The conifer is the Scots pine.
C | correct | The correct option is C because A drops its leaves.
C | correct | Option C is correct.
C | correct | I would choose C here.
C | correct | A sheds, and so does B.\n\nC
C | correct | So it must be (C).
C | correct | {"answer": "C"}
C | correct | Answer: C. This answer is a safe one.
C | correct | The answer is C, A is wrong.
C | correct | 答案是C，A项错误。
C | correct | Answer: C\nThe wrong answer is A.
D | correct | The answer is D, as I ran a check
D | correct | Answer: D I think
B | correct | Answer: A. No, final answer: B
A | correct | The answer is A because it has acorns.
A | correct | Answer: A oak
B | unparsed | Answer: Both seem fine
B | unparsed | A or B
A | unparsed | A or B
A | unparsed | Answer: A or B
A | unparsed | Answer: (A) oak or (B) elm
A | unparsed | 答案是A或B
A | unparsed | Answer: A and B
A | unparsed | The answer is not A.
A | unparsed | The answer is a tree.
A | unparsed | Answer: A tree of some kind
A | unparsed | A tree is a plant.
A | unparsed | A. oak\nB. elm\nC. Scots pine\nD. yew
A | unparsed | I don't think it is A.
A | unparsed | E
A | wrong | C
B | correct | B) elm
A | unparsed | A) oak is wrong; the elm fits
B | correct | Answer: B. Actually, OK.
C | correct | C because it keeps its needles
C | correct | I'd go with option C.
C | correct | I think C
C | correct | 答案是C，A和B都不对
C | correct | Answer: C, B and D are wrong.
C | correct | 选C。很多人会误选A。
C | correct | The answer is C. If you thought the answer is A, you were misled.
C | correct | Answer: A. No wait, C.
C | correct | Answer: A\nActually, C is correct.
C | correct | 答案是A，不对，应该是C
C | correct | 答案不是A，是C
A | unparsed | Answer: A, possibly B
A | unparsed | 答案是A，也可能是B
D | correct | <think>B?</think>D
D | correct | B?</think>D
B | unparsed | <think>B
B | unparsed | <think>The answer is B</think>
"""

SELECTIONS = r"""
AC | correct | C、A
AC | correct | CA
AC | correct | A, C
AC | correct | A C
AC | correct | a, c
AC | correct | 答案：A和C。
AC | correct | The answers are (A) and (C).
AC | correct | Answer: ["A", "C"]
AC | correct | {"answer": ["C", "A"]}
AC | correct | A and C are correct.
AC | correct | A. oak\nC. Scots pine
AC | correct | Answer: A. oak, C. Scots pine
AC | correct | A\nC
AC | correct | Answer:\n- A\n- C
AC | correct | Answer:\nA. oak\nC. Scots pine
AC | correct | Answer: A (oak) and C (Scots pine)
AC | correct | \boxed{A}, \boxed{C}
AC | correct | A以及C
AC | correct | 答案：A、C是答案
AC | correct | Answer: ac
ABD | unparsed | bad
ABCD | correct | A\nB\nC\nD
ABCD | unparsed | A. oak\nB. elm\nC. Scots pine\nD. yew
AC | unparsed | Answer: A, C and also D
AC | wrong | A
AC | wrong | ACD
AC | unparsed | A or C
"""

TEXTS = r"""
Paris | correct | paris.
Paris | correct | **Paris**
Paris | correct | **Answer: Paris**
Paris | correct | Answer: "Paris". It lies on the Seine.
Paris | correct | The capital of France is Paris.
Paris | correct | It's *Paris*.
Paris | correct | Paris!
Paris | unparsed | Paris (Texas)
Yes | correct | Yes, it is.
C | correct | Answer: **(C)**
C | correct | 我选C
n | wrong | n!
Paris | wrong | Lyon
Paris | wrong | Parisian
Paris | wrong | not Paris
Paris | unparsed | I do not think that it is Paris.
北京 | correct | 答案：北京。
北京 | correct | 中国的首都是北京。
北京 | wrong | 北京大学
A | wrong | C
A | wrong | the
C++ | wrong | C
3² | wrong | 32
5 | wrong | -5
None | correct | None
"""

STRUCTURES = [
    ("json", '{"a": [1, 2], "b": true}', "correct", 'Here:\n```json\n{"b":true,"a":[1,2.0]}\n```'),
    ("json", '{"a": 1}', "correct", 'Not {"a": 2} but {"a": 1}.'),
    ("json", '{"a": 1}', "wrong", '{"a": true}'),
    ("json", '{"a": 1}', "wrong", '{"a": "1"}'),
    ("json", "[1, 2]", "wrong", "[2, 1]"),
    ("json", "[1, 2]", "unparsed", '{"a": [1, 2], "b": '),
    ("json", "null", "correct", "Answer: null"),
    ("json", "[1]", "unparsed", "[" * 100_000),
    ("json_schema", '{"type": "object", "required": ["a"]}', "correct", '{"a": 0}'),
    ("json_schema", '{"type": "object", "required": ["a"]}', "wrong", '{"b": 0}'),
    ("json_schema", '{"type": "object"}', "unparsed", "no idea"),
    ("json_schema", '{"type": "thing"}', "error", "{}"),
    ("literal", "{'a': (1,), 'b': {2, 3}}", "correct", 'Answer: `{"b": {3, 2}, "a": (1,)}`'),
    ("literal", "[(1, 2)]", "wrong", "[[1, 2]]"),
    ("literal", "'12'", "wrong", "12"),
    ("literal", "'12'", "correct", '{"answer": "12"}'),
    ("literal", "'ab '", "wrong", "'ab'"),
    ("literal", "True", "correct", '{"answer": true}'),
    ("literal", "True", "wrong", "1"),
    ("literal", "[3]", "correct", "```python\nassert f([1, 2]) == [3]\n```"),
    ("literal", "3", "unparsed", "len('abc')"),
    ("literal", "9", "unparsed", "9**9**9**9"),
    ("regex", r"\d{4}-\d\d", "correct", "It was in 2031-03."),
    ("regex", "4", "wrong", "42"),
    ("regex", "(", "error", "("),
    ("regex", "(a+)+$", "unparsed", "a" * 60 + "!"),
    ("math", r"\frac{1}{2}", "correct", r"So \boxed{0.5}."),
    ("math", "x^2 - 1", "correct", "Answer: $(x-1)(x+1)$"),
    ("math", r"2\sqrt{2}", "correct", r"The length is \(\sqrt{8}\)."),
    ("math", r"2\sqrt{2}", "wrong", r"\boxed{2\sqrt{3}}"),
    ("math", r"50\%", "correct", r"\boxed{0.5}"),
    ("math", "1", "unparsed", "9^9^9^9"),
    ("math", "1", "unparsed", "I do not know"),
    ("imported", "1", "error", "1"),
]


@pytest.mark.parametrize(("key", "outcome", "reply"), cases(NUMBERS))
def test_number(key, outcome, reply):
    assert score_reply(reply, key, "number").outcome == outcome


@pytest.mark.parametrize(("key", "outcome", "reply"), cases(CHOICES))
def test_choice(key, outcome, reply):
    assert score_reply(reply, key, "choice", choices=TREES).outcome == outcome


@pytest.mark.parametrize(("key", "outcome", "reply"), cases(SELECTIONS))
def test_multi_select(key, outcome, reply):
    assert score_reply(reply, key, "multi_select", choices=TREES).outcome == outcome


@pytest.mark.parametrize(("key", "outcome", "reply"), cases(TEXTS))
def test_exact(key, outcome, reply):
    assert score_reply(reply, key, "exact").outcome == outcome


@pytest.mark.parametrize(("scorer", "key", "outcome", "reply"), STRUCTURES, ids=lambda v: v[:30])
def test_other_scorers(scorer, key, outcome, reply):
    assert score_reply(reply, key, scorer).outcome == outcome


@pytest.mark.parametrize("scorer", ["exact", "choice", "multi_select"])
def test_an_empty_reply_is_unparsed_and_an_absent_one_an_error(scorer):
    assert score_reply(" ", "A", scorer).outcome == "unparsed"
    assert score_reply(None, "A", scorer).outcome == "error"


def test_option_text_that_looks_like_a_letter():
    cells = ["T cells", "platelets", "B cells"]
    assert score_reply("Answer: B cells", "C", "choice", choices=cells).extracted == "C"
    assert score_reply("B", "B", "choice", choices=["B", "O", "A"]).extracted == "B"
    assert score_reply("CO", "B", "choice", choices=["Co", "CO"]).extracted == "B"
    assert score_reply("Answer: E", "E", "choice").outcome == "correct"


def test_settings_and_further_keys():
    assert score_reply("101", "100", "number", tolerance=0.01).outcome == "correct"
    assert score_reply("102", "100", "number", tolerance=0.01).outcome == "wrong"
    assert score_reply("CO", "Co", case_sensitive=True).outcome == "wrong"
    assert score_reply("[[a]] no, [[b]]", "b", "regex", pattern=r"\[\[(\w)]]").outcome == "correct"
    assert score_reply("NYC", "New York", also_accepted=["NYC"]).outcome == "correct"


@pytest.mark.parametrize(
    ("scorer", "settings", "message"),
    [
        ("numbr", {}, "Did you mean 'number'"),
        ("number", {"tolerence": 1}, "Did you mean 'tolerance'"),
        ("number", {"tolerance": "1%"}, "expected a number"),
        ("exact", {"case_sensitive": "no"}, "expected a value like False"),
        ("regex", {"pattern": "("}, "not a regular expression"),
    ],
)
def test_bad_rules_are_named(scorer, settings, message):
    with pytest.raises(InputError, match=message):
        score_reply("1", "1", scorer, **settings)


def test_a_cut_off_reply_counts_only_with_a_finished_answer():
    assert finished_part("First 2 + 3 = 5. Then 5 + 1 = 6") == ""
    assert finished_part("The answer is 12") == ""
    assert finished_part("The answer is 12. To check, 3") == "The answer is 12."
    assert finished_part("C") == "C"


def test_maths_is_stopped_at_its_time_limit_and_then_goes_on():
    assert score_reply(r"\boxed{(10^{9})!}", "1", "math", seconds=0.5).outcome != "correct"
    assert score_reply(r"\boxed{3!}", "6", "math").outcome == "correct"


@pytest.mark.parametrize("scorer", ["math", "literal", "number", "json"])
def test_a_reply_is_never_executed(scorer, tmp_path):
    code = f"open({str(tmp_path / 'ran')!r},'w')"
    for reply in (code, rf"\boxed{{{code}}}", rf"\boxed{{\text{{{code}}}}}"):
        assert score_reply(reply, "1", scorer).outcome != "correct"
    assert not (tmp_path / "ran").exists()


def test_scorers_need_only_the_standard_library():
    code = "import sys, evalstrata.scoring.scorers; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "numpy", "pyarrow", "pydantic", "sympy"} & {*loaded}


def test_examples_in_docstrings():
    assert doctest.testmod(scorers) == (0, 2)


@given(st.integers(-(10**15), 10**15), st.integers(0, 4), st.booleans(), st.integers(-1, 1))
def test_formatted_numbers_compare_as_fractions_do(digits, places, grouped, error):
    def spell(value, comma):
        whole, rest = divmod(abs(value), 10**places)
        return f"{'-' * (value < 0)}{whole:{comma}}" + (f".{rest:0{places}}" if places else "")

    reply = f"First 3, then 4.\nAnswer: {spell(digits + error, ',' * grouped)}."
    found = score_reply(reply, spell(digits, ""), "number")
    assert (found.outcome == "correct") == (error == 0)
    assert Fraction(found.extracted) == Fraction(digits + error, 10**places)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text("ab \"'\\{}[]题\n", max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("xy{"), inner, max_size=3),
)


@given(VALUES)
def test_values_survive_the_way_through_a_reply(value):
    assert score_reply(f"Answer: {value!r}", repr(value), "literal").outcome == "correct"
    fenced = f"Here it is:\n```json\n{json.dumps(value, indent=1)}\n```"
    assert score_reply(fenced, json.dumps(value), "json").outcome == "correct"


PIECES = [
    *"019ABIa.,-/()[]{}$%^*\"'\\ \n=:万千点分之负零，。２²e",
    *("Answer: ", '"answer": ', "\\boxed{", "\\frac", "答案是", "</think>", "```", " or ", "e999"),
    *("\\ud83d", "hundred", "####", "**", "assert ", " == "),
]


@settings(max_examples=400)
@given(*[st.lists(st.sampled_from(PIECES), max_size=14).map("".join)] * 2)
def test_any_text_gives_a_verdict(reply, key):
    for scorer, usual in [
        *[("exact", "a"), ("number", "1"), ("choice", "A"), ("multi_select", "AB")],
        *[("json", "1"), ("literal", "1")],
    ]:
        for each in (usual, key):
            outcome, extracted = score_reply(reply, each, scorer, choices=TREES)
            assert (extracted is not None) == (outcome in ("correct", "wrong"))
            assert (extracted or "").encode() is not None


@pytest.mark.parametrize(
    "piece", ["1", "A", "A, ", " ", "(", "{", '"answer": "', "Answer: ", "*", "万"]
)
def test_a_model_stuck_in_a_loop_is_judged_too(piece):
    for scorer, key in [("number", "7"), ("choice", "B"), ("exact", "x"), ("literal", "7")]:
        reply = "Answer: " + piece * 30_000 + "?"
        assert score_reply(reply, key, scorer, choices=TREES).outcome != "correct"


@pytest.mark.parametrize(
    ("reply", "key", "scorer"),
    [
        ("答：一共有4200个苹果，分给3个班。", "4200", "number"),
        ("一共有4200个苹果，分给3个班，每班1400个。", "1400", "number"),
        ('It is {"city": "Oslo"}, as the log shows [1].', '{"city": "Oslo"}', "json"),
        ("Not [2] but [1].", "[1]", "json"),
    ],
)
def test_a_closing_aside_is_not_the_answer(reply, key, scorer):
    assert score_reply(reply, key, scorer).outcome == "correct"
