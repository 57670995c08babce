"""A closer look at the few items that resemble another: case, punctuation, options and keys."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalstrata.core.columns import Mask, mask, matches, whole
from evalstrata.core.threads import in_threads
from evalstrata.overlap.dedup import reading
from evalstrata.overlap.dedup.edits import Words, weighed_words
from evalstrata.overlap.dedup.fingerprints import list_entries, stems, token_roles
from evalstrata.overlap.dedup.groups import Hashes, Rows, combined, first_alike, group_sizes, summed
from evalstrata.overlap.dedup.reading import CAPITALS, IS_CODE, IS_ONE_CASE, MARKS, TEXT, VERBATIM
from evalstrata.text.tokens import Tokens, map_tokens

_LETTER = r"[(（]?[A-Ha-hＡ-Ｈ][)）]?"
_NAMES_OPTIONS = (
    rf"(^|[^\pL\pN]|\p{{Han}}){_LETTER}\s*(and|or|nor|AND|OR|[&,，、和与或及])\s*{_LETTER}"
    r"($|[^\pL\pN]|\p{Han})|\b[A-H]+\s*(only|[都均选])|((?i:option|choice|answer|only|as)s?|选项)"
    r"\s*\(?[A-H]\b|(?i:(first|last) (two|three|option|choice))|前[两三]"
)
_NAMES_THOSE_ABOVE = r"(?i)\babove\b|以上|上述"
# Keys that two different questions share by mere chance.
_LABEL = (
    r"(?i)^\W*(([a-z01]|[iv]+|only|and|(not )?wrong|yes|no|"
    r"true|false|(in)?valid|(in)?correct|positive|negative|neutral|unknown"
    r"|none|entailment|contradiction|是|否|不是|对|错|正确|错误|正面|负面|中性)(\W+|$))+$"
)


class Profiles(NamedTuple):
    form: Hashes
    """The options, and the punctuation that matters. For code, all punctuation and case."""
    capitals: Hashes
    one_case: Mask
    """Prose typed all in capitals or all without, whose case says nothing."""
    key: Hashes
    """The key's text, never its letter; 0 for none."""
    telling_key: Mask
    """Whether having this key in common is evidence of being the same question."""
    accepted: Hashes
    """Each further accepted key, combined with its row."""
    signals: Hashes


def profile(items: pa.Table) -> Profiles:
    stem = _read(stems(items))
    choices, offsets = list_entries(items["choices"])
    owners = np.repeat(np.arange(len(items)), np.diff(offsets))
    places = np.arange(len(owners)) - offsets[owners]
    option = _read(choices)

    def any_option(truths: Mask) -> Mask:
        return np.bincount(owners[truths], minlength=len(items)) > 0

    # Options with the same tokens, such as Co and CO, differ in case or punctuation or not at all.
    twins = group_sizes(first_alike(combined(owners, option[TEXT]))) > 1
    literal = (stem[IS_CODE] > 0) | any_option(twins | ((option[IS_CODE] > 0) & (option[TEXT] > 0)))
    identity = _identity(option, literal[owners])
    is_last = places == np.diff(offsets)[owners] - 1
    points = matches(choices, _NAMES_OPTIONS) | (matches(choices, _NAMES_THOSE_ABOVE) & ~is_last)
    options = summed(combined(identity, places * any_option(points)[owners]), offsets)

    answers = whole(items["answer"])
    has_options = np.diff(offsets) > 0
    chosen = summed(identity * _is_chosen(answers, owners, places), offsets)
    key = np.where(has_options, chosen, _identity(_read(_plain(answers)), literal))
    key[mask(answers.is_null())] = 0
    further, spans = list_entries(items["also_accepted"])
    rows = np.repeat(np.arange(len(items)), np.diff(spans))
    label = np.where(has_options, any_option(matches(choices, _LABEL)), matches(answers, _LABEL))
    return Profiles(
        form=combined(np.where(literal, stem[VERBATIM], stem[MARKS]), options),
        capitals=stem[CAPITALS] + summed(combined(option[CAPITALS]), offsets),
        one_case=stem[IS_ONE_CASE] > 0,
        key=key,
        telling_key=(key != 0) & ~label,
        accepted=combined(rows, _identity(_read(_plain(further)), literal[rows])),
        signals=_signals(items["difficulty_signals"]),
    )


def _plain(answers: pa.Array) -> pa.Array:
    """Keys without what leaves them the same: a leading `the` or `$`, and zeros after a point."""
    answers = pc.replace_substring_regex(answers, r"^(?:[Tt]he\s+(\pL)|\$(\d[\d,.]*)$)", r"\1\2")
    return pc.replace_substring_regex(answers, r"^(-?[\d,]+)(?:\.0+|(\.\d*[1-9])0+)$", r"\1\2")


def _identity(prints: Hashes, literal: Mask) -> Hashes:
    """Texts with no tokens, such as `;` and `:`, are always told apart by their punctuation."""
    verbatim = literal | (prints[TEXT] == 0)
    return combined(prints[TEXT], np.where(verbatim, prints[VERBATIM], prints[MARKS]))


def _is_chosen(answers: pa.Array, owners: Rows, places: Rows) -> Mask:
    """For each option, whether its item's key has its letter."""
    keys = answers.fill_null("").dictionary_encode()
    letters = [
        sum(1 << ord(letter) - ord("A") for letter in set(key) if "A" <= letter <= "Z")
        for key in keys.dictionary.to_pylist()
    ]
    return np.array(letters, np.int64)[keys.indices.to_numpy()][owners] >> places & 1 == 1


def _signals(column: Any) -> Hashes:
    pairs = pa.list_(pa.struct([("key", pa.string()), ("value", pa.string())]))
    entries, offsets = list_entries(column.cast(pairs))
    return summed(combined(*(_read(each)[TEXT] for each in entries.flatten())), offsets)


def _scrutinise(tokens: Tokens) -> tuple[Hashes, NDArray[np.uint16]]:
    roles, prints = token_roles(tokens), np.empty((len(tokens.bounds) - 1, 6), np.uint64)
    reading.scrutinise(tokens, roles, prints)
    return prints, roles


def _read(texts: pa.Array) -> Hashes:
    return np.concatenate(map_tokens(lambda tokens: _scrutinise(tokens)[0], texts, marks=True)).T


def stem_words(items: pa.Table) -> Words:
    def read(tokens: Tokens) -> tuple[Any, ...]:
        *columns, bounds = weighed_words(tokens, _scrutinise(tokens)[1])
        return *columns, np.diff(bounds)

    batches = map_tokens(read, stems(items), marks=True)
    hashes, weights, spellings, lengths = in_threads(np.concatenate, zip(*batches, strict=True))
    return Words(hashes, weights, spellings, np.concatenate([[0], np.cumsum(lengths)]))
