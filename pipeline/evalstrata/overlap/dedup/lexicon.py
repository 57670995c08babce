"""English and Chinese words that decide whether a small difference changes a question.

An entry has one token or two: two Chinese characters, or two words joined by `_`.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from evalstrata.overlap.dedup import reading
from evalstrata.text.tokens import Tokenizer

_WORDS = {
    reading.FILLER: """
        a an the please kindly simply really actually basically very quite just so altogether
        in_total in_all
        的 了 呢 吗 啊 呀 吧 请 很 则 就 共 请问 试问 那么 一共 总共 共计 总计 然后 接着 随后 非常
        十分 大约 大概 究竟 到底 已经 其实 一下 于是 恰好 正好 刚好 特别 大致 一起 一同
    """,
    # Negations, quantities, comparisons, directions and logic.
    reading.DECISIVE: """
        no not t never none nor neither nothing nobody cannot without except unless but
        zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
        fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty
        ninety hundred thousand million billion dozen half quarter once twice thrice double triple
        first second third fourth fifth sixth seventh eighth ninth tenth last next previous
        all any some each every both either only always and or if than per must may
        more less fewer most least fewest maximum minimum larger smaller largest smallest greater
        higher lower highest lowest older younger oldest youngest longer shorter faster slower
        increase increases increased decrease decreases decreased before after above below
        left right north south east west up down to from true false correct incorrect
        plus minus times divided sum product difference odd even positive negative
        seconds minute minutes hour hours day days week weeks month months year years
        不 没 无 非 未 否 别 除 零 〇 一 二 两 三 四 五 六 七 八 九 十 百 千 万 亿 半 倍 第 每 都
        只 或 且 比 多 少 大 小 最 高 低 增 减 加 乘 前 后 左 右 上 下 东 南 西 北 正 负 对 错 奇 偶
        甲 乙 丙 丁 秒 分 时 天 周 月 年 米 克 元 角
    """,
    reading.ASKING: """
        what which who whom whose why how find compute calculate determine evaluate solve prove
        simplify name list write translate describe explain give identify state classify summarize
        求 问 几 哪 谁 何 多少 什么 计算 证明 判断 翻译 写出
    """,
    reading.INSTRUCTING: """
        answer answers answering respond response reply output format instruction instructions
        please assistant expert carefully reasoning explain explanation choose select solve option
        options question questions task following provide classify concise your step exam guess
        请 回答 作答 答案 下列 以下 下面 选项 选出 输出 格式 题目 问题 助手 专家 仔细 阅读 解释 步骤
        推理 简洁
    """,
    # An item with one of these may turn on a capital, a comma or a space.
    reading.LITERAL: """
        punctuation punctuate punctuated comma commas apostrophe uppercase lowercase capitalize
        capitalized capitalization capitalise capitalised whitespace substring regex palindrome
        grammar grammatical grammatically python javascript sql bash def 标点 大写 小写 病句 语病
    """,
    # Unlike Co or Aa, these mean the same with a capital.
    reading.COMMON: "i am an as at be by do go he if in is it me my no of on or so to up us we",
}


@cache
def lexicon() -> tuple[NDArray[np.uint64], NDArray[np.uint16]]:
    """An open-addressed table from the hash of a token, or of two, to its roles."""
    keys, roles = np.zeros(reading.SLOTS, np.uint64), np.zeros(reading.SLOTS, np.uint16)

    def add(key: int, role: int) -> None:
        slot = key % reading.SLOTS
        while int(keys[slot]) not in (0, key):
            slot = (slot + 1) % reading.SLOTS
        keys[slot] = key
        roles[slot] |= role

    for role, listed in _WORDS.items():
        words = [word.encode() for word in listed.split()]
        tokens = Tokenizer()(b"".join(words), np.cumsum([0, *map(len, words)]))
        for hashes in np.split(tokens.hashes, tokens.bounds[1:-1]):
            first, *second = hashes.tolist()
            if second:
                add(first, reading.STARTS_PAIR)
            add((3 * first + second[0]) % 2**64 if second else first, role)
    return keys, roles
