import csv
import json

import pyarrow as pa
import pytest
from scipy.stats import spearmanr

from evalstrata.difficulty.extractors import (
    asked_format,
    list_entries,
    prompt_constraints,
    solution_steps,
)


def extract(extractor, *texts):
    return extractor(pa.array(texts, pa.string())).to_pylist()


@pytest.mark.parametrize(
    ("solution", "steps"),
    [
        ("3 + 4 = 7\r\n\r\n7 * 2 = 14\r\n#### 14", 2),
        ("Half of 9 is 4.5. Then add 1. That gives 5.5.", 3),
        ("先求和得7。再乘2得14。\n答案：14", 2),
        ("Step 1: add\n3 + 4\nStep 2: double\n7 * 2", 2),
        ("第一步，求和；第二步，翻倍；第三步，验算", 3),
        ("1. Add them. 2. Double it. 3. Check.", 3),
        ("①求和②求差③求积", 3),
        ("先算3+4=7，再算7×2=14，最后减1。", 3),
        ("解：\n3+4=7\n7×2=14", 2),
        ("第一步，求和。第二步，把第一步的结果翻倍。", 2),
        ("Mr. Li has 3. Dr. Wu has 4. So the answer is 7.", 2),
        ("$$\nx = 1\n$$\n\\[\ny = 2\n\\]", 2),
        ('["add", "double", "check"]', 3),
        ("14", None),
        ("#### 14", None),
        (None, None),
    ],
)
def test_steps(solution, steps):
    assert extract(solution_steps, solution) == [steps]


@pytest.mark.parametrize(
    ("prompt", "constraints"),
    [
        ("Describe a kite in at most 40 words and do not use the letter e.", 2),
        ("Plan a trip.\nConstraints:\n- by train\n- under 40 words\n\nDo not mention cost.", 3),
        ("介绍一下风筝，不超过50个字，不要使用逗号。", 2),
        ("排一个班表。要求：\n1. 每人一天\n2. 周末休息", 2),
        ("**Requirements:**\n- rhyme\n\n- four lines\n\n- no colours", 3),
        ("写一首诗。要求：1. 押韵；2. 四句；3. 写秋天", 3),
        ("A box holds at least 12 eggs and must not be shaken. How many are in two?", None),
        ("After a fall, you should be wary of which sign?", None),
        ("一个数不能被3整除，至少是多少？", None),
    ],
)
def test_constraints(prompt, constraints):
    assert extract(prompt_constraints, prompt) == [constraints]


@pytest.mark.parametrize(
    ("prompt", "form"),
    [
        ("List three rivers. Reply in JSON.", "json"),
        ("Compare oak and elm, and present the result as a Markdown table.", "table"),
        ("请以 JSON 格式输出结果。", "json"),
        ("请用表格列出各项。", "table"),
        ("List three rivers.\nOutput format: JSON", "json"),
        ("列出三条河。输出格式：JSON", "json"),
        ("Make a table of the planets.", "table"),
        ("Answer in plain text, not in JSON.", None),
        ("不要用JSON格式输出。", None),
        ("Give the number of rows in table 3.", None),
        ("What does JSON stand for?", None),
        ("The table shows sales. Which month was best?", None),
        ("根据下面的表格，哪个月最高？", None),
    ],
)
def test_format(prompt, form):
    assert extract(asked_format, prompt) == [form]


def test_entries():
    assert extract(list_entries, '["a;b", 2]', "[]", "a；b\nc", None) == [2, 0, 3, None]


def test_constraints_follow_the_counts_that_ifeval_lists(shared):
    lines = (shared / "data/ifeval/input_data.jsonl").read_text("utf-8").splitlines()
    rows = [json.loads(line) for line in lines]
    found = [n or 0 for n in extract(prompt_constraints, *(row["prompt"] for row in rows))]
    assert spearmanr(found, [len(row["instruction_id_list"]) for row in rows]).statistic > 0.3


def test_knowledge_questions_are_not_rated_by_accident(shared):
    prompts = []
    for path in (shared / "data/mmlu/test").glob("*.csv"):
        with path.open(encoding="utf-8", newline="") as file:
            prompts += [row[0] for row in csv.reader(file)]
    for extractor in (prompt_constraints, asked_format):
        assert (
            sum(found is not None for found in extract(extractor, *prompts)) < len(prompts) / 1000
        )
