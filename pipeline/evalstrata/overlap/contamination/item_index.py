"""The items, made ready to be looked for."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalstrata.core.columns import Column, mask, matches, whole
from evalstrata.core.errors import InputError
from evalstrata.core.names import OPTION_LETTERS
from evalstrata.core.threads import in_threads
from evalstrata.overlap.contamination import questions, seeds
from evalstrata.overlap.contamination.code_version import code_stamp
from evalstrata.overlap.contamination.item_layout import Items, Parts, Texts, parts_of
from evalstrata.overlap.contamination.lexicon import COMMON, SHARED, SYMBOL, describe, lexicon
from evalstrata.overlap.contamination.questions import (
    LAST_END,
    TOO_SHORT,
    WEAK_STEM,
    WITH_SUPPORT,
)
from evalstrata.overlap.contamination.seed_choice import choose_seeds, gate_crowds
from evalstrata.overlap.contamination.seeds import Seeds
from evalstrata.text.characters import character_table
from evalstrata.text.kernels import Array
from evalstrata.text.tokens import Tokens, map_tokens

_SAMPLED = 64
_RUNS_AT_ONCE = 20_000_000
# Blanks to fill in, which each copy of an exam draws in its own way.
_BLANK = r"[(（\[【][\s\x{3000}_]*[)）\]】][\s.。?？]*$"
_LABEL = r"\n\s*[(（]?{}[.．、:)）]"
_INLINE_OPTIONS = (
    rf"(?:\n(?i:options|choices|选项)[:：]\s*)?{_LABEL.format('A')}"
    rf"(?P<options>.+{_LABEL.format('B')}.+(?:{_LABEL.format('[C-Z]')}.+)*)\s*$"
)


class Index(NamedTuple):
    texts: Texts
    items: Items
    seeds: Seeds

    @property
    def checked(self) -> NDArray[np.bool_]:
        return self.items.modes != TOO_SHORT


def build_index(table: pa.Table) -> Index:
    """Index prompt, context, choices and answer."""
    size = len(table)
    texts, counts = _read_items(table)
    # Arrow would otherwise sit on the memory of the prompts' copies while the seeds are made.
    pa.default_memory_pool().release_unused()
    options = 3 * size + np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])
    letters = pc.index_in(table["answer"], pa.array(OPTION_LETTERS)).fill_null(-1).to_numpy()
    is_option = (letters >= 0) & (letters < counts)
    keys = np.where(is_option, options[:-1] + letters, 2 * size + np.arange(size))
    items = Items(np.empty((size, LAST_END + 1), np.int32), np.empty(size, np.uint8), options, keys)
    tags = _tags(texts, items)
    _mark_shared(texts, tags)
    support = np.diff(texts.bounds[size : 2 * size + 1]) + np.diff(texts.bounds[options])
    own = np.empty(size, bool)
    questions.outline_prompts(
        texts.roles, texts.bounds, support, items.outlines, items.modes, own, code_stamp()
    )
    parts = parts_of(texts, items)
    items.modes[_weak_stems(texts, items, parts, tags)] = WEAK_STEM
    spans = choose_seeds(texts, items, parts, own)
    items.modes[np.bincount(spans.items, minlength=size) == 0] = TOO_SHORT
    spans, gated = gate_crowds(texts, items, parts, spans, own)
    return Index(texts, items, seeds.make_seeds(texts.tokens, spans, gated))


def _read_items(table: pa.Table) -> tuple[Texts, Array]:
    """Every text's tokens, and each item's number of options."""
    prompts, choices = _stems_and_options(table["prompt"], whole(table["choices"]))
    if matches(prompts, _BLANK).any():
        prompts = pc.replace_substring_regex(prompts, _BLANK, "")
    texts = _read([prompts, table["context"], table["answer"], choices.flatten()])
    return texts, pc.list_value_length(choices).fill_null(0).to_numpy()


def _stems_and_options(prompts: Column, choices: pa.Array) -> tuple[Column, pa.Array]:
    """Options that are written out at the end of a prompt count like any others."""
    has_options = mask(pc.greater(pc.list_value_length(choices), 0))
    inline = matches(prompts, _INLINE_OPTIONS) & ~has_options
    if not inline.any():
        return prompts, choices
    prompts = whole(prompts)
    pieces = pc.extract_regex(prompts.filter(inline), rf"^(?P<stem>(?s:.*?)){_INLINE_OPTIONS}")
    options = pc.split_pattern_regex(pieces.field("options"), _LABEL.format("[B-Z]"))
    rows = np.where(inline, len(prompts) + np.cumsum(inline) - 1, np.arange(len(prompts)))
    return (
        pa.concat_arrays([prompts, pieces.field("stem")]).take(rows),
        pa.concat_arrays([choices, options.cast(choices.type)]).take(rows),
    )


def _read(columns: list[pa.Array | pa.ChunkedArray]) -> Texts:
    table = lexicon()

    def keep(text: Tokens) -> tuple[Array, Array, Array]:
        roles = np.empty(len(text.hashes), np.uint16)
        describe(text, table, roles)
        return text.hashes.astype(np.uint32), roles, np.diff(text.bounds)

    batches = [batch for column in columns for batch in map_tokens(keep, column)]
    tokens, roles, lengths = map(np.concatenate, zip(*batches, strict=True))
    if len(tokens) >= 2**31:
        raise InputError("The items hold over 2 billion tokens, the limit. Check them in parts.")
    return Texts(tokens, roles, np.concatenate([[0], np.cumsum(lengths)]), table, character_table())


def _tags(texts: Texts, items: Items) -> NDArray[np.uint16]:
    """A number that items with the same key, context and options have in common."""
    size, filled = len(items.keys), np.diff(texts.bounds) > 0
    # Sums of token hashes, so that the order of options makes no difference.
    sums = np.zeros(len(filled), np.uint32)
    sums[filled] = np.add.reduceat(texts.tokens, texts.bounds[:-1][filled], dtype=np.uint32)
    totals = np.concatenate([[0], np.cumsum(sums, dtype=np.int64)])
    answers = np.where(filled[items.keys], sums[items.keys], sums[:size])
    return (answers + sums[size : 2 * size] + np.diff(totals[items.options])).astype(np.uint16)


def _mark_shared(texts: Texts, tags: NDArray[np.uint16]) -> None:
    """Mark the wording of prompts and contexts that is instruction, template or shared passage."""
    bounds = texts.bounds[: 2 * len(tags) + 1]
    tags, shared = np.tile(tags, 2), np.zeros(bounds[-1], bool)

    def mark(share: int, shares: int, runs: int) -> int:
        table = np.zeros(1 << int(1.5 * runs / shares + 8192).bit_length(), np.uint64)
        questions.mark_shared(texts.tokens, bounds, tags, share, shares, table, shared)
        return int(np.count_nonzero(table))

    # Each share is a pass over all text, so their number goes by the distinct runs, which a small
    # share estimates. A template has few, however many items it makes.
    most = len(shared) + questions.RUN * int(np.count_nonzero(np.diff(bounds)))
    runs = _SAMPLED * mark(0, _SAMPLED, most)
    shares = 2 * (runs // (2 * _RUNS_AT_ONCE) + 1)
    # Two at a time, however many cores there are: each table takes up to 256 MB.
    for first in range(0, shares, 2):
        in_threads(lambda share: mark(share, shares, runs), (first, first + 1))
    np.bitwise_or(texts.roles[: len(shared)], SHARED, out=texts.roles[: len(shared)], where=shared)


def _weak_stems(texts: Texts, items: Items, parts: Parts, tags: Array) -> Array:
    """The items that lean on their options, but whose stem and context say what they are about."""
    rows = np.flatnonzero((items.modes == WITH_SUPPORT) & (np.diff(items.options) > 0))
    cores, contexts = parts.cores.where(rows), parts.contexts.where(rows)
    stems = seeds.hash_spans(texts.tokens, cores) ^ seeds.hash_spans(texts.tokens, contexts)
    stems = np.unique(stems, return_inverse=True)[1]
    uses = np.bincount(np.unique(stems << 16 | tags[rows]) >> 16)[stems]
    words = cores.each_token()
    telling = words.items[texts.roles[words.starts] & (COMMON | SYMBOL) == 0]
    has_subject = np.isin(rows, telling) | (contexts.stops > contexts.starts)
    # Wording that heads many different items, or a tenth of a small pool, is an instruction.
    return rows[has_subject & (uses < np.clip(len(tags) // 10, 2, questions.MANY))]
