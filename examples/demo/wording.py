"""What the generated items are made of, as (English, Chinese) pairs."""

from dataclasses import dataclass
from random import Random
from typing import Any

Pair = tuple[str, str]
Item = dict[str, Any]


def pairs(english: str, chinese: str) -> list[Pair]:
    return list(zip(english.split(", "), chinese.split(), strict=True))


PLACES = pairs(
    "harbour depot, hill farm, night market, school canteen, river mill, museum shop, "
    "railway kiosk, island clinic, town library, glass workshop, ferry office, tea house",
    "港口仓库 山间农场 夜市 学校食堂 河边磨坊 博物馆商店 车站售货亭 "
    "海岛诊所 镇图书馆 玻璃作坊 渡口 茶馆",
)
DOMAINS = ["logistics", "farming", "retail", "education", "industry", "retail"] * 2
GOODS = pairs(
    "lanterns, notebooks, baskets, candles, blankets, teapots, umbrellas, ropes, mugs, stools, "
    "brushes, kites, towels, buckets, maps, bells",
    "灯笼 笔记本 竹篮 蜡烛 毛毯 茶壶 雨伞 绳索 水杯 板凳 毛刷 风筝 毛巾 水桶 地图 铃铛",
)
CHORES = pairs(
    "sweeping, stocktaking, painting, wiring, labelling, weighing, packing, inspection, "
    "polishing, sorting, invoicing, loading, airing, sealing",
    "清扫 盘点 刷漆 布线 贴标 称重 打包 检查 抛光 分拣 开票 装车 通风 封箱",
)
COLOURS = pairs("red, green, blue, grey, white, yellow", "红色 绿色 蓝色 灰色 白色 黄色")
DAYS = pairs("Monday, Tuesday, Wednesday, Thursday, Friday", "周一 周二 周三 周四 周五")
ASIDES = [
    ("The building is {n} years old.", "这栋楼已有{n}年历史。"),
    ("The nearest bus stop is {n} metres away.", "最近的公交站在{n}米外。"),
    ("It rained on {n} days last year.", "去年有{n}天下雨。"),
    ("The front gate was repainted {n} weeks ago.", "大门在{n}周前重新刷过漆。"),
    ("There are {n} trees along the road outside.", "门外的路边有{n}棵树。"),
    ("The wall clock runs {n} seconds slow.", "墙上的钟慢了{n}秒。"),
]


@dataclass
class Brief:
    """The language and pressures that one item is written to."""

    random: Random
    chinese: bool
    steps: int
    constraints: int
    distractors: int
    as_json: bool

    def say(self, english: str, chinese: str) -> str:
        return chinese if self.chinese else english

    def pick(self, words: list[Pair], count: int) -> list[str]:
        return [self.say(*pair) for pair in self.random.sample(words, count)]

    def asides(self) -> list[str]:
        chosen = self.pick(ASIDES, self.distractors)
        return [aside.format(n=self.random.randint(11, 99)) for aside in chosen]

    def join(self, sentences: list[str]) -> str:
        return self.say(" ", "").join(sentences)

    def mixed(self, sentences: list[str]) -> list[str]:
        return self.random.sample(sentences, len(sentences))
