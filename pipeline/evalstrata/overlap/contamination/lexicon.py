"""What part a token plays when a question is compared with training text."""

from functools import cache

import numpy as np
from numba import int64, uint32
from numpy.typing import NDArray

from evalstrata.core.names import OPTION_LETTERS
from evalstrata.text.kernels import Array, helper, kernel
from evalstrata.text.tokens import CJK, NUMBER, SIGN, Tokenizer, Tokens

DIGITS, NUMERAL, OPERATOR, MINUS, BRACKET, COMMON, CUE, LETTER, HALF, SYMBOL, STOP, ASKS, SHARED = (
    1 << bit for bit in range(13)
)

_LISTS = {
    # Function words and the stock phrases of exams: they do not tell one question from another.
    COMMON: """
        a an the of in on at to for from by with about as into than and or but if not no nor s
        is are was were be been being am do does did has have had can could may might must shall
        should will would it its this that these those there he she they we you i his her their
        our your which what who whom whose when where why how one all any each both none some
        many much more most least only also so such other following below above given according
        based regarding true false correct incorrect wrong right best likely accurate statement
        statements option options choice choices answer answers question choose select pick
        identify describe describes single example except passage text paragraph author main idea
        的 了 是 在 有 和 与 及 或 不 也 都 这 那 哪 个 些 什 么 多 少 几 谁 何 吗 呢
        为 以 之 其 中 对
        下 列 面 上 关 于 叙 述 说 法 正 确 错 误 选 项 择 请 问 题 答 案 最 能 可 属 根 据 相 各
        """,
    NUMERAL: """
        zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
        fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty
        ninety hundred thousand million billion half twice thrice double triple third quarter
        零 一 二 两 三 四 五 六 七 八 九 十 百 千 万 亿 半
        """,
    OPERATOR: "+ - * / × ÷ ^ < > ≤ ≥ ≠ ² ³",
    CUE: "answer ans solution key correct therefore boxed # = 答 案 选 解",
    LETTER: " ".join(OPTION_LETTERS),
    MINUS: "-",
    BRACKET: "( ) [ ] { }",
}
_SLOTS = 4096


@cache
def lexicon() -> NDArray[np.uint32]:
    """A hash table of the listed tokens: rows of a token's hash and its roles."""
    table = np.zeros((_SLOTS, 2), np.uint32)
    for role, words in _LISTS.items():
        for token in Tokenizer()(words.encode()).hashes.astype(np.uint32).tolist():
            slot = token % _SLOTS
            while table[slot, 0] not in (0, token):
                slot = (slot + 1) % _SLOTS
            table[slot] = token, table[slot, 1] | role
    return table


@helper
def roles_of(text: Tokens, at: int, table: Array) -> int:
    token, kind = uint32(text.hashes[at]), text.kinds[at]
    if kind == NUMBER:
        return DIGITS
    slot = int64(token) % _SLOTS
    while table[slot, 0] != 0 and table[slot, 0] != token:
        slot = (slot + 1) % _SLOTS
    roles = int64(table[slot, 1])
    if roles & MINUS and not _negates(text, at):
        roles ^= MINUS
    return roles | (HALF if kind == CJK else HALF | SYMBOL if kind == SIGN else 0)


@helper
def _negates(text: Tokens, at: int) -> bool:
    """Whether a dash is the sign in -5, and not the hyphen in 3-5 or B-52."""
    if at + 1 == len(text.kinds) or text.kinds[at + 1] != NUMBER:
        return False
    joins = (
        at > 0 and text.ends[at - 1] == text.starts[at] and text.kinds[at - 1] not in (CJK, SIGN)
    )
    return text.ends[at] == text.starts[at + 1] and not joins


@helper
def words_in(roles: Array, start: int, stop: int, without: int) -> float:
    """A length that compares across languages: a CJK character or a sign is half a word."""
    words = 0.0
    for at in range(start, stop):
        if not roles[at] & without:
            words += 0.5 if roles[at] & HALF else 1.0
    return words


@kernel
def describe(text: Tokens, table: Array, roles: Array) -> None:
    """Fill in each token's roles, and whether a sentence stops or a question ends after it."""
    for each in range(len(text.bounds) - 1):
        last = text.bounds[each + 1] - 1
        for at in range(text.bounds[each], last + 1):
            found = roles_of(text, at, table) | ending_after(text, at)
            roles[at] = found | (STOP if at == last else 0)


@helper
def ending_after(text: Tokens, at: int) -> int:
    """STOP and ASKS, as the punctuation between a token and the next gives them."""
    stop = int64(text.starts[at + 1]) if at + 1 < len(text.starts) else len(text.data)
    found = 0
    for byte in range(int64(text.ends[at]), stop):
        found |= _ending(text.data, byte)
    return found


@helper
def _ending(data: Array, at: int) -> int:
    code = int64(data[at])
    if code >= 0xE0 and at + 2 < len(data):
        code = (code & 0x0F) << 12 | (data[at + 1] & 0x3F) << 6 | data[at + 2] & 0x3F
        code -= 0xFEE0 if code > 0xFF00 else 0
    if code == ord("?"):
        return STOP | ASKS
    return STOP if code in (ord("."), ord("!"), ord(":"), ord("\n"), 0x3002) else 0
