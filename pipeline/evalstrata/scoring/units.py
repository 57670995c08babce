"""Units that convert into one another."""

from fractions import Fraction

# Per kind of quantity: a unit's size in the kind's smallest, and its spellings.
_UNITS = {
    "length": {
        "1": "mm millimeter millimetre 毫米",
        "10": "cm CM centimeter centimetre 厘米",
        "100": "dm 分米",
        "1000": "m meter metre 米",
        "1000000": "km Km KM kms kilometer kilometre 千米 公里",
        "25.4": "inch inches 英寸",
        "304.8": "ft foot feet 英尺",
        "1609344": "mi mile 英里",
    },
    "area": {
        "1": "cm2 平方厘米",
        "100": "dm2 平方分米",
        "10000": "m2 平方米",
        "1e8": "hectare 公顷",
        "1e10": "km2 平方千米 平方公里",
    },
    "volume": {
        "1": "ml mL milliliter millilitre cm3 毫升 立方厘米",
        "1000": "l L liter litre dm3 升 立方分米",
        "1000000": "m3 立方米",
    },
    "mass": {
        "1": "mg milligram 毫克",
        "1000": "g gram 克",
        "500000": "斤",
        "1000000": "kg Kg KG kgs kilogram 千克 公斤",
        "1e9": "tonne 吨",
    },
    "time": {
        "0.001": "ms millisecond 毫秒",
        "1": "s sec second 秒",
        "60": "min minute 分钟",
        "3600": "h hr hrs hour 小时",
        "86400": "day 天",
        "604800": "week 周",
    },
    "angle": {"1": "° degree 度"},
    "dollars": {"1": "cent 美分", "100": "$ dollar USD 美元"},
    "yuan": {"1": "角", "10": "¥ ￥ yuan RMB 元 块"},
    "euros": {"1": "€ euro EUR 欧元"},
}
_SIZES = {
    name: (kind, Fraction(size))
    for kind, sizes in _UNITS.items()
    for size, names in sizes.items()
    for name in names.split()
}
CHINESE_UNITS = sorted((name for name in _SIZES if name >= "一"), key=len, reverse=True)


def conversion(unit: str, into: str) -> Fraction | None:
    """How many of `into` make one `unit`; None if they measure different things."""
    (kind, size), (other_kind, other_size) = _measure(unit), _measure(into)
    return size / other_size if kind == other_kind else None


def _measure(unit: str) -> tuple[str, Fraction]:
    unit = unit.replace("^", "").replace("²", "2").replace("³", "3")
    # Case and a final s matter in symbols (mW, MW; m, ms), and not in words.
    word = unit.lower().removesuffix("s") if len(unit) > 3 else unit
    return _SIZES.get(unit) or _SIZES.get(word) or (word, Fraction(1))
