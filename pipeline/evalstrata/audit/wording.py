"""Undated questions whose answers drift with time."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.audit.timeliness import for_each_date
from evalstrata.core.columns import Column, mask, matches, whole
from evalstrata.core.threads import in_threads

_ROLE = (
    r"(?:vice[- ])?president|prime minister|premier|chancellor|king|queen|monarch|emperor|pope|"
    r"ceo|cfo|cto|chief \w+|chair(?:man|woman|person)?|head coach|head of \w+|coach|manager|mayor|"
    r"governor|senator|speaker|secretary|minister|leader|captain|owner|director|champions?|holder"
)
_PRODUCT = r"version|release|model|edition|album|film|movie|novel|iphone|census|election|winner"
_FIGURE = r"population|record|rate|price|gdp|net worth|wage|team|club|ranking|version|capital|name"
_ROLE_ZH = "总统|总理|首相|主席|国王|女王|教皇|执行官|CEO|董事长|主教练|[市省州校]长|秘书长|首富"

# These speak of the real world's present, wherever they stand.
_PLAIN = (
    rf"\b(?:(?:current|incumbent|sitting|reigning) (?:[\w.]+ ){{0,2}}?(?:{_ROLE})|"
    rf"(?:latest|most recent) (?:[\w.]+ ){{0,2}}?(?:{_PRODUCT})|current world record|"
    r"(?-i:Who) (?:is )?(?:currently|presently))\b|"
    r"现任|卫冕冠军|最新(?:的|一)?(?:版本|款|代|届|型号|发布)|最近一届"
)
# Word problems say "now" and "today" too, so these count only in a question that tells no story.
_HINTED = (
    r"\b(?:currently|presently|nowadays|(?:right|as of) now|today|these days|at present|"
    r"at the moment|(?:this|last|next) (?:year|month|season)|latest|newest|most recent(?:ly)?|"
    rf"still (?:alive|living)|how old is|world record|current (?:\w+ )?(?:{_FIGURE})|"
    rf"who(?: is| are|'s|’s) (?:the |\w+['’]s )(?:[\w./]+ ){{0,2}}?(?:{_ROLE})|"
    r"(?:does|do) (?:\S+ ){1,4}?(?:play|drive|race|work) for|what is the population of)\b|"
    r"\b(?:now|so far|to date|recently)\?|"
    r"目前|现在|当前|如今|现今|当今|至今|迄今|今年|去年|明年|今天|本赛季|最新|近年|世界纪录|还在世|"
    rf"(?:{_ROLE_ZH})是(?:谁|哪)|谁是[^，。]{{0,12}}(?:{_ROLE_ZH})|效力于哪"
)
_ADVERB = (
    r"(?i)^(?:currently|as of (?:now|today)), |截至目前，?|目前|现在|如今|"
    r" (?:currently|presently|nowadays|(?:right|as of) now|at present|at the moment)\b"
)
_YEAR = (
    r"(?:^|[^\d$¥£€.,]|\D[.,])(?:1\d|20)\d\d(?:\D|$)|"
    r"[〇零一二三四五六七八九０-９]{4}年|世纪|century"
)
# A sentence before the question, quantities, a supposition, a quotation, or a made-up person.
_STORY = (
    r"[a-z]{2}[.!;]\s+\S.*[?？]|[。！；].*[?？]|[$¥£€%]|\d\D+\d|\d\s*[个元米岁只本人名千克]|"
    r"(?i:\b(?:if|twice|times as|suppose|your?|patient|client|person)\b)|如果|假设|我[^国]|你|“"
)
_MAX_HINTED_BYTES = 400
_SLICE = 50_000
_BREAK = "\uffff"
# The calendar module's names follow the locale.
_MONTHS = (
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
)  # fmt: skip


def time_wording(items: pa.Table) -> pa.Array:
    """The words that tie each undated question to the present, or null."""
    slices = [items.slice(start, _SLICE) for start in range(0, max(len(items), 1), _SLICE)]
    return pa.concat_arrays(in_threads(_time_wording, slices))


def _time_wording(items: pa.Table) -> pa.Array:
    prompts = whole(items["prompt"])
    rows = np.flatnonzero(matches(prompts, f"(?i){_PLAIN}|{_HINTED}"))
    prompt, context = _parted(prompts.take(rows)), whole(items["context"].take(rows))
    short = mask(pc.less_equal(pc.binary_length(prompt), _MAX_HINTED_BYTES))
    # With a passage, the answer is the passage's and not the world's.
    alone = short & mask(context.is_null()) & ~matches(prompt, f"(?s){_STORY}")
    undated = ~matches(prompt, _YEAR) & ~matches(context, _YEAR)
    flagged = undated & (
        alone & matches(prompt, f"(?i){_HINTED}") | matches(prompt, f"(?i){_PLAIN}")
    )
    rows = rows[flagged]
    found = pc.extract_regex(prompt.filter(flagged), f"(?i)(?P<words>{_PLAIN}|{_HINTED})")
    words = pc.utf8_rtrim(found.field(0), "?")
    place = np.full(len(prompts), -1)
    place[rows] = np.arange(len(rows))
    return words.take(pa.array(place, mask=place < 0))


def _parted(texts: Column) -> pa.Array:
    """Mark the end of words such as 出现, whose last character would begin 现在 with the next."""
    ends = "[出表体发呈实展显]现|[项题节科]目|[例比假譬]如"
    return pc.replace_substring_regex(texts, ends, rf"\0{_BREAK}")


def as_of_forms(prompts: Column, wording: Column, dates: Column) -> Column:
    """Each flagged question, pinned to the month of its date. It is a draft for a reviewer."""
    text = pc.if_else(wording.is_valid(), prompts, None)
    text = pc.replace_substring_regex(_parted(text), f"{_ADVERB}|{_BREAK}", "")
    opens_plainly = pc.match_substring_regex(text, r"^(?:Wh[a-z]+|How|Is|Are|Does|The|In|Name)\b")
    lowered = pc.binary_join_element_wise(
        pc.utf8_lower(pc.utf8_slice_codeunits(text, 0, 1)), pc.utf8_slice_codeunits(text, 1), ""
    )
    opening = pc.if_else(
        pc.match_substring_regex(wording, r"\p{Han}"),
        for_each_date(dates, lambda day: f"截至{day.year}年{day.month}月，"),
        for_each_date(dates, lambda day: f"As of {_MONTHS[day.month - 1]} {day.year}, "),
    )
    return pc.binary_join_element_wise(opening, pc.if_else(opens_plainly, lowered, text), "")
