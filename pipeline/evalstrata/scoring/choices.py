"""The `choice` and `multi_select` scorers.

Letters are bounded by lookarounds: `\\b` sees no boundary between Chinese and Latin letters.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import groupby

from evalstrata.core.names import OPTION_LETTERS
from evalstrata.scoring.replies import (
    final_answer,
    first_sentence,
    last_sentence,
    narrow,
    statements,
)
from evalstrata.scoring.texts import DENIAL, plain_text, predicate
from evalstrata.scoring.verdict import NO_ANSWER, Options, Verdict, verdict

_DRESS = re.compile(r"\\(?:text\w{0,2}|math\w{2})|[*_`$\"{}\\]|(?<![a-zI])'|'(?![a-z])")
# Tables often hold replies with their line ends spelt out.
_ESCAPED_LINE_END = re.compile(r"\\n(?![a-z])")
_LETTERS = r"[(\[【「]?(?:[A-Z]{1,26}(?![A-Za-z\d'-])|[a-z](?=[)\]]|\.?$|,| (?:and|or) ))[)\]】」]?"
_NAMED = rf"(?:(?i:options?|choices?|letter) |选项 ?)?{_LETTERS}"
_AND = r"(?: ?(?:,? ?and(?: also)?|以及|[,，、;&+|和与及跟]) ?| ?)"
_SEVERAL = rf"{_NAMED}(?:{_AND}{_NAMED}){{0,25}}"
_LEADING = re.compile(rf"[\s:\[]*+(?:(?i:clearly|probably|therefore|likely|both) )?({_SEVERAL})")
_OR = r"(?:(?:or )?(?:maybe|possibly|perhaps)|or|[/?]|或者?是?|还是|也?可能是)"
_HEDGE = re.compile(rf"(?:[.)]? [^,.;]{{1,60}}?)??[,，]? ?{_OR} ?{_NAMED}")
# What follows letters that are the subject of a new clause, as in `B, A is wrong`.
_REMARK = re.compile(
    r" ?(?:is\b(?! correct| (?:the|my) answer)|are (?:not|wrong|incorrect)"
    r"|(?:选?项)?[都均]?(?:[不错]|有误|是(?!正确|对|答案)))"
)
# A reply that opens with a letter and goes on in words is prose, unless they are these.
_PROSE = re.compile(r"(?! because| since| is (?:the|my) answer|因为) ?[a-z一-鿿]")
_OPTION_LINE = re.compile(r"[ -]{0,4}\(?([A-Z])(?:[.):、] ?(.*))?")
# After these, `A` and `I` are letters; before any other word they are English.
_WORD_FOLLOWS = re.compile(r" (?!(?:and|as|because|for|is|or|since|which|seems)\b)[a-z]")
_PICKS = re.compile(
    r"(?<![不没别误错])(?<!不能)(?<!不应)(?<!不应该)(?<!不会)选(?!项)(?:择|的是)?:?"
    r"|(?i:\b(?:I(?:'ll|'d| will| would)? (?:choose|pick|select|go with|say)))"
    r"|\bI (?:think|believe)(?= \(?[A-Z]\)?\.?$)"
)
_PRAISED = re.compile(
    rf"(?<![A-Za-z])({_SEVERAL})"
    r"(?: (?:is|are) (?:the )?(?:correct|right|best)|(?:选?项)?是?正确)"
)
_CONCLUDED = re.compile(rf"(?:\bis|'s|\bbe|\b[Ss]o|是|为|:),? ?({_NAMED})(?=[.,，。 ]|$)")
_LISTED = re.compile(r"(?m)^[ -]{0,4}\(?([A-Z])[.):、]")
# Where the options are written inside the prompt, their number is not known.
_INLINE_OPTIONS = 8
_SEARCHED = 4_000


def judge_choice(reply: str, key: str, options: Options) -> Verdict:
    letters = read_letters(reply, options["choices"] or _inline(key))
    if letters is None or len(letters) > 1:
        return NO_ANSWER
    return verdict(letters == choice_key(key, options), letters)


def judge_multi_select(reply: str, key: str, options: Options) -> Verdict:
    choices = options["choices"] or _inline(key)
    letters = read_letters(_on_one_line(reply, choices), choices) or _in_lower_case(reply, choices)
    return verdict(letters == letters_key(key, options), letters) if letters else NO_ANSWER


def letters_key(key: str, options: Options) -> str | None:
    if len(key) == 1 and key in OPTION_LETTERS:
        return key
    letters = re.sub(r"[\W_]", "", narrow(key)).upper()
    valid = letters and len(set(letters)) == len(letters) and set(letters) <= set(OPTION_LETTERS)
    return "".join(sorted(letters)) if valid else None


def choice_key(key: str, options: Options) -> str | None:
    letters = letters_key(key, options)
    return letters if letters and len(letters) == 1 else None


def read_letters(reply: str, choices: Sequence[str]) -> str | None:
    """The sorted letters that a reply picks, or None if it picks none or wavers."""
    offered = OPTION_LETTERS[: len(choices)]
    if (letter := _lone_letter(reply)) and letter in offered:
        return letter
    for letters in _candidates(reply, choices):
        if letters is not None:
            return "".join(sorted(set(letters))) if letters and {*letters} <= {*offered} else None
    return None


@lru_cache(maxsize=1 << 12)
def _lone_letter(reply: str) -> str | None:
    """`C`, or `Answer: C`. Most replies are such, and are read once for all the items."""
    stated = next(statements(reply), None)
    letter = _bare(stated.text).strip("(). 。") if stated else reply
    return letter if len(letter) == 1 else None


def _on_one_line(reply: str, choices: Sequence[str]) -> str:
    """Join a selection that is written a letter a line. All the options in turn are only a copy."""
    picked = partial(_option_line, choices=choices)
    lines: list[str] = []
    for is_list, group in groupby(reply.splitlines(), lambda line: bool(picked(line))):
        run = list(group)
        is_copy = len(run) >= len(choices) and _bare(run[0]).strip(" -") != picked(run[0])
        lines += [", ".join(map(picked, run))] if is_list and not is_copy else run
    return "\n".join(lines)


def _option_line(line: str, choices: Sequence[str]) -> str:
    """The letter of a line that is just `C` or `C) ash`; else nothing."""
    found = _OPTION_LINE.fullmatch(_bare(line))
    return found[1] if found and (not found[2] or _by_text(found[2], choices) == found[1]) else ""


def _in_lower_case(reply: str, choices: Sequence[str]) -> str | None:
    """`ac` is a selection, since its letters are in order; `bad` is a word."""
    letters = _bare(final_answer(reply)).strip(".。").upper()
    return (
        letters
        if letters == "".join(c for c in OPTION_LETTERS[: len(choices)] if c in letters)
        else None
    )


def _inline(key: str) -> list[str]:
    last = max(OPTION_LETTERS.find(letter) for letter in key.upper() or "A")
    return [""] * max(_INLINE_OPTIONS, last + 1)


def _candidates(reply: str, choices: Sequence[str]) -> Iterator[str | None]:
    """Readings from the surest to the weakest. None is no reading; "" is a wavering one."""
    yield _by_text(reply, choices) if len(reply) > 1 else None
    for statement in statements(reply):
        yield _opening(statement.text, choices)
    head, tail = _bare(reply[:_SEARCHED]), _bare(reply[-_SEARCHED:])
    for pick in reversed(list(_PICKS.finditer(tail))):
        yield _leading(tail[pick.end() :].partition("\n")[0])
    if len(praised := {_letters(found) for found in _PRAISED.findall(tail)}) == 1:
        yield None if _HEDGE.search(last_sentence(tail)) else praised.pop()
    last_line = tail.rpartition("\n")[2].strip(" .。")
    if _LEADING.fullmatch(last_line):
        yield _leading(last_line)
    if len(listed := set(_LISTED.findall(head))) > 1:
        # Every option in turn is a discussion; some of them, and nothing else, is a selection.
        only_some = len(listed) == len(head.splitlines()) < len(choices)
        yield "".join(listed) if only_some else ""
    opening = head.partition("\n")[0]
    yield _option_line(opening, choices) or None
    if (found := _LEADING.match(opening)) and not _PROSE.match(opening, found.end()):
        yield _leading(opening)
    yield _conclusion(last_sentence(tail), choices)


def _opening(text: str, choices: Sequence[str]) -> str | None:
    """What a stated answer starts with. `B cells` is an option's text before it is a letter."""
    bare = _bare(text)
    if len(bare.strip("(). 。")) > 1:
        for part in (text, first_sentence(text)):
            if letter := _by_text(part, choices):
                return letter
    for letter, choice in zip(OPTION_LETTERS, map(_bare, choices), strict=False):
        # `A. oak, C. yew` is `A, C`.
        for mark in (". ", ") ", ".", "、", " ") if choice else ():
            closing = ")" * mark.startswith(")")
            bare = bare.replace(f"{letter}{mark}{choice}", f"{letter}{closing} ", 1)
        bare = bare.replace(f"{letter} ({choice})", letter).replace(f"{letter}({choice})", letter)
    return _leading(re.sub(" +(?=[ ,，、;])", "", bare))


def _leading(text: str) -> str | None:
    found = _LEADING.match(text)
    if not found:
        return None
    letters, rest = _letters(found[1]), text[found.end() :]
    is_word = found[1][-1] in "AI" and _WORD_FOLLOWS.match(rest)
    if is_word:
        letters, rest = letters[:-1], ""
    elif len(letters) > 1 and _REMARK.match(rest):
        clauses = re.split("[,，;]", found[1])
        letters, rest = _letters(",".join(clauses[:-1])) or letters[:-1], ""
    if not letters or len(set(letters)) < len(letters) or re.match(" is (?:not|wrong|inc)", rest):
        return None
    return "" if _HEDGE.match(rest) else letters


def _conclusion(sentence: str, choices: Sequence[str]) -> str | None:
    """A last sentence such as `So it is (C).` or `The fruit is the apple.`"""
    if DENIAL.search(sentence):
        return None
    if found := list(_CONCLUDED.finditer(sentence)):
        return _leading(sentence[found[-1].start(1) :]) if len(found) == 1 else None
    return _by_text(predicate(sentence) or sentence, choices)


def _by_text(text: str, choices: Sequence[str]) -> str | None:
    """The option whose text this is. Case decides only between options such as Co and CO."""
    if len(text) > _SEARCHED:
        return None
    for case_sensitive in (False, True):
        wanted = plain_text(text, case_sensitive)
        same = [
            letter
            for letter, choice in zip(OPTION_LETTERS, choices, strict=False)
            if wanted and plain_text(choice, case_sensitive) == wanted
        ]
        if len(same) < 2:
            return same[0] if same else None
    return None


def _bare(text: str) -> str:
    return _DRESS.sub("", _ESCAPED_LINE_END.sub("\n", narrow(text))).strip()


def _letters(named: str) -> str:
    return re.sub(r"(?i:options?|choices?|letter)|\band\b|[^A-Za-z]", "", named).upper()
