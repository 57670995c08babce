"""What makes an item different in kind, not harder: these earn tags and no points."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.columns import Mask, field_values, mask, matches, with_labels

_ENGLISH_NAMES = (
    "chinese|mandarin|french|german|spanish|italian|portuguese|russian|japanese|korean|arabic|hindi"
)
_CHINESE_NAMES = "英文|英语|法语|德语|西班牙语|俄语|日语|日文|韩语|阿拉伯语"
_ASKS_OTHER_LANGUAGE = (
    rf"(?i)\btranslate\b[^.?!\n]*\b(?:in)?to (?:english|{_ENGLISH_NAMES})\b"
    rf"|\b(?:answer|respond|reply|response|write)\b[^.?!\n]* in (?:{_ENGLISH_NAMES})\b"
    rf"|译[成为](?:中文|汉语|{_CHINESE_NAMES})|用(?:{_CHINESE_NAMES})来?(?:回答|作答|回复|写)"
)


def ability_tags(items: pa.Table) -> pa.Array:
    """Each item's own tags, with `open_ended`, `cross_lingual` and `needs_tools` where due."""
    asks = matches(items["prompt"], _ASKS_OTHER_LANGUAGE)
    return with_labels(
        items["tags"],
        {
            "open_ended": mask(items["answer"].is_null()),
            "cross_lingual": asks | _passage_in_other_language(items),
            "needs_tools": _has_tools(items),
        },
    )


def _passage_in_other_language(items: pa.Table) -> Mask:
    chinese = matches(items["prompt"], r"\p{Han}{2}")
    chinese_passage = matches(items["context"], r"\p{Han}{6}")
    # A run of plain words, so that code or a formula under a Chinese question does not count.
    english_passage = matches(items["context"], r"(?:[a-z]{2,} ){7}")
    return np.where(chinese, english_passage & ~chinese_passage, chinese_passage)


def _has_tools(items: pa.Table) -> Mask:
    found = np.zeros(len(items), bool)
    for name in ("tool_count", "tools"):
        if (values := field_values(items, name)) is not None:
            found |= mask(pc.invert(pc.match_substring_regex(values, r"^\s*(0(\.0)?|\[\])?\s*$")))
    return found
