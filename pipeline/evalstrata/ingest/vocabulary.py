"""What people call the fields of an item, in English and Chinese. Likelier names come first."""

import re
from collections.abc import Iterable

from evalstrata.files.raw import column_key

_NAMES = {
    "id": """id item_id question_id qid uid uuid unique_id task_id problem_id sample_id example_id
        idx index key 编号 题号 题目编号 试题编号 题目id 序号""",
    "prompt": """prompt question questions problem question_text problem_statement query
        instruction stem 题目 题干 问题 试题 题面 提问 题目内容 试题内容 题目描述 问题描述 指令
        hypothesis input inputs goal ctx sentence turns messages text q 输入 内容""",
    "context": """context passage article paragraph story body document background premise
        材料 阅读材料 文章 背景 上下文 原文""",
    "code": "code function program source_code 代码",
    "choices": "choices options answer_choices endings candidates 选项 备选项 候选项 备选答案",
    "answer": """answer answers final_answer answer_key correct_answer gold golden gold_answer
        golden_answer ground_truth target targets best_answer reference_answer expected_answer
        expected_output expected ideal 答案 正确答案 标准答案 参考答案 正确选项 最佳答案 label
        gold_label answer_index answer_idx correct_option cop reference output outputs
        correct_answers 输出""",
    "wrong_options": """incorrect_answer wrong_answer distractor 错误答案 错误选项 干扰项""",
    "also_accepted": """also_accepted accepted_answers correct_answers aliases answer_aliases
        alternative_answers 其他答案 可接受答案""",
    "solution": """solution worked_solution rationale explanation reasoning
        解析 答案解析 题目解析 解答 解题过程 解题步骤 详解""",
    "task_type": """task_type task question_type 任务类型 type 题型 题目类型 类型 任务 能力
        category 类别 分类""",
    "domain": "domain subject topic discipline 学科 科目 领域 主题 category class 类别 分类",
    "skills": "skills skill 技能 知识点 考点 能力点",
    "tags": "tags tag 标签",
    "language": "language lang 语言 语种",
    "scorer": "scorer",
    "license": "license licence 许可证 许可",
    "valid_until": "valid_until expires expiry expiry_date 有效期 有效期至 失效日期",
    "reviewed_on": "reviewed_on last_reviewed review_date 审核日期 复核日期",
    "reasoning_steps": """reasoning_steps reasoning_step steps num_steps n_steps step_count hops
        num_hops 推理步数 推理步骤 推理步骤数 步骤数 步数""",
    "hard_constraints": """hard_constraints constraints num_constraints constraint_count
        instruction_id_list instruction_ids 硬约束 硬约束数 硬性约束 硬性约束数 约束数 约束数量
        约束个数""",
    "distractor_count": """distractor_count distractor distractors num_distractors
        干扰信息数 干扰项数 干扰数 干扰项数量""",
    "output_format": "output_format answer_format response_format 输出格式 答案格式",
}
NAMES = {field: [column_key(name) for name in names.split()] for field, names in _NAMES.items()}

# As in 答案（必填） or *Question.
_REMARK = re.compile(r"\(.*\)|\[.*\]|【.*】|[*:]")
_OPTION = re.compile(r"(option|choice|ending|answer|op|sol|选项|备选项?)?([a-z]|\d{1,2})(选项|项)?")


def bare_name(column: str) -> str:
    return _REMARK.sub("", column_key(column))


def named(field: str, columns: Iterable[str]) -> list[str]:
    """The columns or paths whose names suggest a field: the likeliest first, nested ones last."""
    names = NAMES[field]
    ranks: dict[str, tuple[int, int]] = {}
    for column in columns:
        for nested, name in enumerate((column, column.rpartition(".")[2])):
            if bare_name(name) in names:
                ranks.setdefault(column, (nested, names.index(bare_name(name))))
    return sorted(ranks, key=ranks.__getitem__)


def numbered(field: str, columns: Iterable[str]) -> list[str]:
    """Columns such as Answer1, Answer2 that hold one field between them."""
    families: dict[str, list[str]] = {}
    for column in columns:
        if (match := re.fullmatch(r"(\D+)\d+", bare_name(column))) and match[1] in NAMES[field]:
            families.setdefault(match[1], []).append(column)
    return max(families.values(), key=len, default=[])


def option_columns(columns: Iterable[str]) -> list[str]:
    """Columns such as A, B, C or option_1, option_2 or 选项A, 选项B, in their options' order."""
    families: dict[tuple[str, bool], dict[int, str]] = {}
    for column in columns:
        match = _OPTION.fullmatch(bare_name(column).rstrip("."))
        if match and (match[1] or not match[2].isdigit()):
            counted = match[2].isdigit()
            place = int(match[2]) if counted else ord(match[2]) - ord("a") + 1
            families.setdefault((f"{match[1]}{match[3]}", counted), {})[place] = column
    runs = []
    for family in families.values():
        place, run = min(*family, 1), []
        while place in family:
            run.append(family[place])
            place += 1
        runs.append(run)
    return max((run for run in runs if len(run) > 1), key=len, default=[])
