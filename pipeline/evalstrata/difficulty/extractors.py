"""Signals read off an item's own text, in English and Chinese.

Each extractor gives null where it finds nothing: no sign of a constraint is not proof of none.
The patterns are RE2, so their time is linear in the text.
"""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalstrata.core.columns import mask, matches

_NO_STEP = "|".join(
    (
        r"(?im)^[ \t]*(?:####|(?:final )?answer\s*[:：]|(?:最终)?答案?[:：是为]).*$",
        r"(?:\b(?:so|thus|therefore),? )?\bthe (?:final )?answer is.*$",
        r"(?:所以|因此|故)，?答案?[:：是为].*$",
        # Headings, the brackets of displayed maths, and a bare result.
        r"^[ \t]*(?:(?:solution|解析?|解答)[:：]|\$\$|\\[\[\]]|\\(?:begin|end)\{[\w*]+\})[ \t\r]*$",
        r"\A\s*[\w.,/%$-]+\s*\z",
    )
)
_STEP_MARK = (
    r"(?im)\bstep\s*\d+\s*[:.)]|^\W*step\s*\d+"
    r"|(?:^|[\s。；，：;,*])(?:第[一二三四五六七八九十\d]+步|步骤\s*[一二三四五六七八九十\d])"
)
_NUMBERED = (
    r"(?:^|[.;:,]\s+)\(?\d{1,2}[.)]\s|(?:^|[。；：，])\s*[(（]?\d{1,2}(?:[、)）]|\.\D)|[①-⑳]"
)
_TITLE = r"\b(?:Mrs?|Ms|Dr|Prof|St)\."
_SENTENCE_END = r"[.!?]\s+\p{Lu}|[。；！？]\s*[^\s。；！？]|，\s*(?:再|然后|接着|最后)|, then\b"

_NUMBER = r"(?:\d[\d,]*\+?|one|two|three|four|five|six|seven|eight|nine|ten)"
_UNIT = r"(?:word|sentence|paragraph|bullet|character|line|section|placeholder)s?\b"
_BOUND = r"(?:at (?:least|most)|exactly|(?:no |not )?(?:more|less|fewer) than|under|within|up to)"
_WRITE = r"(?:use|using|include|including|contain|mention|say|write|add|output|repeat|exceed)\b"
_REPLY = r"(?:answer|response|reply|output)"
_ENGLISH_CONSTRAINTS = (
    rf"\b{_BOUND} {_NUMBER}[ -](?:\w+ )?{_UNIT}",
    rf"\b{_REPLY} (?:in|with|using) (?:only |just )?(?:{_NUMBER}|a single) {_UNIT}",
    rf"\b{_NUMBER} {_UNIT} or (?:more|less|fewer)\b",
    rf"\b(?:your|entire|whole) (?:\w+ )?{_REPLY} (?:must|should|needs? to|has to|cannot|can't)\b",
    rf"^(?:please |but |and )?(?:do not|don't|never|avoid|refrain from) {_WRITE}",
    rf"^(?:you (?:must|should|cannot|can't|may not|are not allowed to)|(?:make|be) sure to)"
    rf" (?:not |only |also )?{_WRITE}",
    rf"^(?:please )?(?:start|begin|end|finish|wrap|limit|keep) (?:your|the) (?:\w+ )?{_REPLY}\b",
    r"^(?:please )?(?:include|use) (?:only |the )?(?:following )?(?:key ?)?words?\b",
    r"\b(?:in all|use only|only use) (?:capital|lower ?case|upper ?case)\b",
    rf"\bthe (?:word|letter) \S+ (?:should|must) (?:not )?appear\b|^no (?:\w+ )?(?:comma|{_UNIT})",
)
_COUNT_ZH = r"\s*[\d一二两三四五六七八九十百千]+\s*"
_UNIT_ZH = r"(?:个?字|个?单词|个词|句话?|个句子|个?段落|个要点)"
_CHINESE_CONSTRAINTS = (
    rf"(?:不超过|不少于|不多于|至少|最多|恰好|正好|控制在|限){_COUNT_ZH}{_UNIT_ZH}",
    rf"{_COUNT_ZH}{_UNIT_ZH}(?:以内|以上|左右)",
    r"^(?:请|且|也)?(?:不要|不得|不能|不许|禁止|避免|勿)(?:使用|包含|出现|提及|提到|输出|添加|解释)",
    r"^(?:你的|整个)?(?:回答|回复|答案|输出|全文)中?(?:必须|需要|须|应当|不得|不能|不要|只能)",
    r"^(?:请|且)?(?:必须|务必)(?:使用|包含|提到|以)",
)
_CONSTRAINT = "(?im)" + "|".join(_ENGLISH_CONSTRAINTS + _CHINESE_CONSTRAINTS)
_CLAUSE_END = r"(?:[.!?,;:]\s+|[。！？，；：\n]| and |并且)\s*"
_BULLET = r"(?:[-*•]|\(?\d+[.)、）]|（\d+）)"
_LISTED_CONSTRAINTS = (
    r"(?i)(?:constraints|requirements|rules|conditions|要求|约束|条件|限制|规则)(?:如下)?\**[:：]\**"
    rf"(?P<entries>(?:\s*\n[ \t]*{_BULLET}[^\n]+)+|[ \t]*(?:[(（]?1[.)、）]\D|①)[^\n]+)"
)
_ENTRY = rf"\n[ \t]*{_BULLET}|(?:^|[\s;；。，])[(（]?\d[.)、）]\D|[①-⑳]"
# One quick pass picks the prompts worth splitting into clauses.
_CONSTRAINT_HINT = _CONSTRAINT.replace("^", "")

_FORMAT_NAMES = {
    "json": ("json", "json"),
    "table": (r"(?:markdown )?table|csv", "表格|csv"),
    "yaml": ("yaml", "yaml"),
    "xml": ("xml", "xml"),
    "list": (r"(?:bullet(?:ed)?|numbered) list|bullet points", "列表"),
}
_ASKS = (
    r"(?:^|[.!?:,]\s+|\band )(?:please )?(?:answer|respond|reply|return|output|give|provide|"
    r"present|format|write|put|wrap|list|summari[sz]e|extract|convert)\b"
)
# A format that is forbidden, and a table that is only cited.
_NOT_ASKED = (
    r"(?i)\b(?:not|never|don't|without|instead of|rather than) (?:\w+ ){{0,3}}(?:{0})"
    r"|(?:不要|不得|不能|不用|无需|禁止|勿)[^，。；\n]{{0,4}}(?:{0})|\btable (?:\d|above|below)"
)


def solution_steps(solutions: pa.Array) -> pa.Array:
    """A list's entries; else marked steps (`Step 2:`, `第二步`); else lines; else sentences."""
    body = pc.replace_substring_regex(solutions, _NO_STEP, "")
    steps = _count(body, r"\S[^\n]*")
    single = np.flatnonzero(steps == 1)
    lines = pc.replace_substring_regex(body.take(single), _TITLE, "")
    numbered = _count(lines, _NUMBERED)
    steps[single] = np.where(numbered > 1, numbered, 1 + _count(lines, _SENTENCE_END))
    marked = _count(body, _STEP_MARK)
    steps = np.where(marked > 1, marked, steps)
    lists = np.flatnonzero(mask(pc.starts_with(solutions, '["')))
    steps[lists] = list_entries(solutions.take(lists)).to_numpy()
    return _positive(steps)


def list_entries(lists: pa.Array) -> pa.Array:
    """The entries of a JSON list, or of text split at lines and semicolons."""
    distinct = lists.dictionary_encode()
    sizes = [_entries(text) for text in distinct.dictionary.to_pylist()]
    return pa.array(sizes, pa.float64()).take(distinct.indices)


def prompt_constraints(prompts: pa.Array) -> pa.Array:
    """Entries listed under `Constraints:` or `要求：`, plus other clauses that bind the reply."""
    found = np.zeros(len(prompts))
    listing = np.flatnonzero(matches(prompts, _LISTED_CONSTRAINTS))
    listed = pc.extract_regex(prompts.take(listing), _LISTED_CONSTRAINTS).field("entries")
    found[listing] = _count(listed, _ENTRY)

    hinted = np.flatnonzero(matches(prompts, _CONSTRAINT_HINT))
    rest = pc.replace_substring_regex(
        prompts.take(hinted), _LISTED_CONSTRAINTS, "\n", max_replacements=1
    )
    rest = pc.replace_substring_regex(rest, rf"(?m)^[ \t]*{_BULLET}\s*", "")
    clauses = pc.split_pattern(pc.replace_substring_regex(rest, _CLAUSE_END, "\n"), "\n")
    binding = matches(clauses.flatten(), _CONSTRAINT)
    owners = pc.list_parent_indices(clauses).to_numpy()
    found[hinted] += np.bincount(owners[binding], minlength=len(hinted))
    return _positive(found)


def asked_format(prompts: pa.Array) -> pa.Array:
    """The format that the prompt asks for. Merely speaking of a table or of JSON is not asking."""
    any_name = "|".join(name for names in _FORMAT_NAMES.values() for name in names)
    named = np.flatnonzero(matches(prompts, f"(?i){any_name}"))
    candidates = pc.replace_substring_regex(prompts.take(named), _NOT_ASKED.format(any_name), "")
    formats = np.full(len(prompts), None, object)
    for name, (english, chinese) in reversed(_FORMAT_NAMES.items()):
        asking = (
            rf"(?im){_ASKS}(?:[^.?!\n]* (?:in|as|into|with|using))?"
            rf" (?:only |an? |one |valid |single )*(?:{english})\b"
            rf"|(?:\bformat|格式)\**[:：]\**\s*(?:{english}|{chinese})"
            rf"|(?:^|[.!?:,]\s+)(?:please )?(?:make|create|produce|generate) an? (?:{english})\b"
            rf"|\bconvert [^.?!\n]* to (?:an? )?(?:{english})\b"
            rf"|\b{_REPLY} (?:must|should) [^.?!\n]*\b(?:{english})\b"
            rf"|(?:以|用|按照?)(?:一个|一张)?\s*(?:markdown\s*)?(?:{chinese})\s*的?(?:格式|形式|对象|数组)?"
            r"来?(?:输出|返回|回答|作答|回复|给出|列出|呈现|展示)"
            rf"|(?:输出|返回|整理|生成|列出?)(?:格式)?[为成]?(?:一个|一张)?\s*(?:{chinese})"
        )
        formats[named[matches(candidates, asking)]] = name
    return pa.array(formats, pa.string())


def _entries(text: str) -> int:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = None
    if isinstance(value, list | dict):
        return len(value)
    return sum(bool(part.strip()) for part in text.translate({59: 10, 0xFF1B: 10}).split("\n"))


def _count(texts: pa.Array, pattern: str) -> NDArray[np.float64]:
    return np.array(pc.count_substring_regex(texts, pattern).fill_null(0), np.float64)


def _positive(values: NDArray[np.float64]) -> pa.Array:
    return pa.array(values, mask=values == 0)
