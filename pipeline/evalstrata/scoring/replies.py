"""Finding the place in a reply where a model states its answer."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

# NFKC would also turn 3² into 32. The Chinese comma stays, or 100，200 would be one number.
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if code != ord("，")}
_NARROW |= str.maketrans("\u3000\xa0\u202f\u2009−–‘’“”", "    --''\"\"")
_WIDE_THOUSANDS = re.compile("(?<=[０-９])，(?=[０-９]{3})")

_REASONING_ENDS = re.compile(r"</(?:think|thinking|reasoning)>", re.I)
_REASONING_STARTS = re.compile(r"<(?:think|thinking|reasoning)>", re.I)

_MARKER = re.compile(
    r"""(?P<field>["'](?:final[_ ])?answer["']\s{0,9}:\s{0,9})
    |(?P<box>\\(?:boxed|fbox)\s?\{)
    |(?P<tag><answer>)
    |\#\#\#\#(?=[ ]?[-$]?\d[\d,./]{0,30}[ ]{0,9}(?:\r?\n|$))
    |(?<!wrong[ ])(?<!incorrect[ ])(?<!other[ ])(?<!thought[ ]the[ ])(?<![a-z])
     (?:answers?(?:[ ]to[ ](?:the|this|your)[ ](?:question|problem))?
       |(?:correct|best|right)[ ](?:option|choice)s?)[*_]{0,3}
     (?:[ ]?[:：=]|[ ](?:is|are|(?:would|should|must)[ ]be)(?![a-z])[*_]{0,3}[ ]?[:：]?)
    |^[\#* ]{0,9}(?:final[ ]answer|answer|最终答案|答案)[* ]{0,4}\r?$
    |(?<!错误)(?<!错误的)(?:答案|正确的?选项)[*】\]]{0,3}
     (?:[ ]?[:：]|(?:应该|应当|应|就)?(?:是|为|選|选择?)[*]{0,3}[:：]?|(?<=】)
       |(?=[ ]?[A-Z](?![a-z])))
    |(?<![^\s。，])答[:：]""",
    re.I | re.X | re.M,
)
# A change of mind counts only if it ends the reply with a letter or number. Longer second
# thoughts are usually a check of the answer.
_CORRECTION = re.compile(
    r"""(?:[.,!?。，！？\n]\s{0,3}
        (?:(?:no|wait|actually|sorry|oops|hmm|correction|that's[ ]wrong|不对|等等|错了|更正)
           [.,:!。，：！ ]{1,3}){1,4}
      |(?:not[ ]|不是)\w{1,9}[.,，][ ]?(?=it|but|而?是))
    (?:it's[ ]|it[ ](?:is|should[ ]be)[ ]|I[ ]meant?[ ]|but[ ]|(?:应该?|而)?[是为选])?
    (?P<answer>[(*$]{0,3}(?:(?-i:[A-HJＡ-Ｈ]{1,9})|-?\d[\d,./]{0,30}[%一-鿿]?)[)*$]{0,3})
    (?:[ ]is[ ](?:correct|right))?[.!。！]?\Z""",
    re.I | re.X,
)
_BETWEEN_BOXES = re.compile(r"\}\$?(, ?| and | or |[、和或])\$?\\boxed\{")
_JSON_STRING = re.compile(r'"((?:[^"\\]|\\.)*+)"(?=[.;]?\s*+(?:[,}`]|$))', re.S)
_NEXT_LINE = re.compile(r"(?:\s|[*_]++(?=\s)|```\w*+|\\\[|\$\$)*+([^\n]*)")
_SENTENCE_END = re.compile(r"[.!?](?=\s)|[。！？\n]")
_ALPHANUMERIC = re.compile("[A-Za-z0-9]{2}")
_LONGEST_ANSWER = 20_000
_LONGEST_CORRECTION = 100
_MOST_STATEMENTS = 20


class Statement(NamedTuple):
    """A stated answer. `quoted` says that it was a JSON string, whose own quotes are gone."""

    text: str
    quoted: bool = False


def narrow(text: str) -> str:
    """Turn full-width letters, digits and signs, and typographic quotes, into plain ones."""
    return text if text.isascii() else _WIDE_THOUSANDS.sub(",", text).translate(_NARROW)


def without_reasoning(reply: str) -> str:
    """What follows the reasoning. A block that never closes leaves no answer."""
    if "<" in reply:
        reply = _REASONING_ENDS.split(reply)[-1]
        if _REASONING_STARTS.search(reply):
            return ""
    return reply.strip()


def statements(reply: str) -> Iterator[Statement]:
    """Each place that announces an answer, the last one first."""
    if correction := _CORRECTION.search(reply[-_LONGEST_CORRECTION:]):
        yield Statement(correction["answer"])
    reply = _BETWEEN_BOXES.sub(r"\1", reply)
    for marker in reversed(list(_MARKER.finditer(reply))[-_MOST_STATEMENTS:]):
        rest = reply[marker.end() : marker.end() + _LONGEST_ANSWER]
        if marker["field"]:
            yield _field_value(rest)
        elif marker["box"]:
            yield Statement(_until_closed(rest))
        elif marker["tag"]:
            yield Statement(re.split("(?i)</answer>", rest)[0].strip())
        elif (line := _NEXT_LINE.match(rest)) and line[1]:
            yield Statement(line[1].strip())


def final_answer(reply: str) -> str:
    """The last stated answer, or the whole reply if it announces none."""
    return next(statements(reply), Statement(reply)).text


def first_sentence(text: str) -> str:
    return _SENTENCE_END.split(text, maxsplit=1)[0]


def last_sentence(text: str) -> str:
    return next((part for part in reversed(_SENTENCE_END.split(text)) if part.strip()), "")


def between_words(text: str, start: int, end: int) -> bool:
    """Whether a span splits no Latin word and no number."""
    return not any(edge and _ALPHANUMERIC.match(text, edge - 1) for edge in (start, end))


def holds_words(text: str, part: str) -> bool:
    """Like `part in text`, but `2 + 3` is not in `2 + 30`."""
    start = text.find(part)
    while start >= 0 and not between_words(text, start, start + len(part)):
        start = text.find(part, start + 1)
    return start >= 0


def finished_part(reply: str) -> str:
    """What can be judged of a cut-off reply: a lone letter, or an answer stated in full.

    Otherwise the last number of an unfinished calculation would pass for the answer.
    """
    reply = without_reasoning(reply)
    if re.fullmatch(r"\W{0,3}[A-Z]\W{0,3}", reply):
        return reply
    whole = reply[: max((end.end() for end in _SENTENCE_END.finditer(reply)), default=0)]
    return whole if next(statements(whole), None) else ""


def _field_value(rest: str) -> Statement:
    """The value of an `answer` field, also where the JSON around it is broken."""
    if string := _JSON_STRING.match(rest):
        with suppress(ValueError):
            text = json.loads(string[0], strict=False)
            # An escape can spell half a character, which no table can hold.
            return Statement(text.encode(errors="replace").decode(), quoted=True)
        return Statement(string[1], quoted=True)
    value = _until_closed(rest).strip()
    value = re.split(r""",\s{0,20}"\w+"\s?:""", value)[0] if value[:1] not in "{[" else value
    if len(value) > 1 and value[0] == value[-1] == '"':
        return Statement(value[1:-1], quoted=True)
    return Statement(value.removesuffix(","))


def _until_closed(text: str) -> str:
    depth = 1
    for brace in re.finditer("[{}]", text):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return text[: brace.start()]
    return text
