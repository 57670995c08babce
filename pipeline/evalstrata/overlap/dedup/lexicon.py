"""English and Chinese words that decide whether a small difference changes a question.

An entry has one token or two: two Chinese characters, or two words joined by `_`.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from evalstrata.overlap.dedup import reading
from evalstrata.text.tokens import Tokenizer

_WORDS = {
    # These change no question, whatever its key.
    reading.FILLER: """
        a an the please kindly simply really actually basically very quite just so altogether
        in_total in_all then now also too again already currently presently thus hence therefore
        indeed anyway well okay however moreover furthermore additionally meanwhile afterwards
        afterward subsequently exactly precisely overall perhaps maybe briefly of_course in_fact
        right_now after_that finally eventually still usually often recently lately
        的 了 呢 吗 啊 呀 吧 嘛 请 很 则 就 共 也 又 请问 试问 那么 一共 总共 共计 总计 合计 然后
        接着 随后 此后 而后 继而 非常 十分 大约 大概 究竟 到底 已经 其实 一下 于是 恰好 正好 刚好
        特别 大致 一起 一同 现在 目前 如今 此时 这时 因此 所以 因而 另外 此外 仍然 依然 仍旧 依旧
        并且 而且 但是 可是 然而 不过 如果 假如 假设 倘若 已知 一直 最终 后来 同时 当时 马上 立刻
        立即 通常 经常 常常 往往
    """,
    # Words of grammar and of telling a story, which leave a question with the same key the same.
    reading.GRAMMAR: """
        am is are was were be been being do does did has have had having will would shall should
        can could might get gets got it its this that these those there here they them their we our
        you your of in on at by for with into onto upon within inside about around as while when
        whilst since because although though yet ever later soon once_more
        today suppose assume given total together own such rather
        what which
        地 得 着 过 是 在 有 为 这 那 此 该 其 之 们 个 些 还 再 便 才 并 而 和 与 及 跟 把 将 被 从
        向 往 给 于 以 能 可 会 要 需 应 已 曾 仍 若 当 但 却 挺 颇 较 来 去 里 中 内 总 现 某 啦
        一些 一样 一定 一般 一边 一番 一致 一向 最后 最近 平时 今天 今日
        大家 正在 下来 全部 全都 分别 不断 不停 需要 应该 必须
    """,
    # These change a question when one takes another's place, and are often idle otherwise.
    reading.CONTRASTING: """
        he she him her his hers who why how where
        all any some each every both either always and or if per must may
        last next previous before after above below left right north south east west up down to from
        seconds minute minutes hour hours day days week weeks month months year years hourly daily
        weekly monthly yearly
        他 她 一 每 都 或 且 大 小 高 低 前 后 左 右 上 下 东 南 西 北 正 对 秒 分 时 天 周 月 年
        米 克 元 角
    """,
    # Negations, quantities, comparisons and operations.
    reading.DECISIVE: """
        no not t never none nor neither nothing nobody cannot without except unless only unable
        hardly rarely seldom fail fails failed
        zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
        fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty
        ninety hundred thousand million billion dozen half quarter once twice thrice double triple
        first second third fourth fifth sixth seventh eighth ninth tenth than
        more less fewer most least fewest maximum minimum larger smaller largest smallest greater
        higher lower highest lowest older younger oldest youngest longer shorter faster slower
        increase increases increased decrease decreases decreased true false correct incorrect
        plus minus times divided sum product difference odd even positive negative
        不 没 无 非 未 否 别 除 零 〇 二 两 三 四 五 六 七 八 九 十 百 千 万 亿 半 倍 第 只 比 多 少
        最 增 减 加 乘 负 错 奇 偶 甲 乙 丙 丁
    """,
    reading.ASKING: """
        what which who whom whose why how find compute calculate determine evaluate solve prove
        simplify name list write translate describe explain give identify state classify summarize
        many much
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
