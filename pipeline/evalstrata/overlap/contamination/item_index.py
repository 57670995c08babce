"""The items, made ready to be looked for."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalstrata.core.columns import whole
from evalstrata.core.errors import InputError
from evalstrata.core.names import OPTION_LETTERS
from evalstrata.overlap.contamination import questions, seeds
from evalstrata.overlap.contamination.code_version import code_stamp
from evalstrata.overlap.contamination.lexicon import SHARED, describe, lexicon
from evalstrata.overlap.contamination.questions import (
    CORE,
    CORE_END,
    LAST_END,
    TOO_SHORT,
    WITH_SUPPORT,
)
from evalstrata.overlap.contamination.seeds import Seeds, Spans
from evalstrata.text.characters import character_table
from evalstrata.text.kernels import Array
from evalstrata.text.tokens import Tokens, in_threads, map_tokens

_RUNS_AT_ONCE = 20_000_000
# Blanks to fill in, which each copy of an exam draws in its own way.
_BLANK = r"[(（\[【][\s\x{3000}_]*[)）\]】][\s.。?？]*$"


class Texts(NamedTuple):
    """The tokens of `n` prompts, `n` contexts, `n` answers and then all options, in that order."""

    tokens: NDArray[np.uint32]
    roles: NDArray[np.uint16]
    bounds: NDArray[np.int64]
    lexicon: NDArray[np.uint32]
    characters: NDArray[np.uint64]


class Items(NamedTuple):
    outlines: NDArray[np.int32]
    modes: NDArray[np.uint8]
    options: NDArray[np.int64]
    """Item `i` has the texts from `options[i]` to `options[i + 1]` as its options."""
    keys: NDArray[np.int64]
    """The text that says the answer: the right option, or else the answer itself."""


class Index(NamedTuple):
    texts: Texts
    items: Items
    seeds: Seeds

    @property
    def checked(self) -> NDArray[np.bool_]:
        return self.items.modes != TOO_SHORT


def build_index(table: pa.Table) -> Index:
    """Index prompt, context, choices and answer, in time and memory linear in their size."""
    size, choices = len(table), whole(table["choices"])
    prompts = pc.replace_substring_regex(table["prompt"], _BLANK, "")
    texts = _read([prompts, table["context"], table["answer"], choices.flatten()])
    counts = pc.list_value_length(choices).fill_null(0).to_numpy()
    options = 3 * size + np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])
    letters = pc.index_in(table["answer"], pa.array(OPTION_LETTERS)).fill_null(-1).to_numpy()
    is_option = (letters >= 0) & (letters < counts)
    keys = np.where(is_option, options[:-1] + letters, 2 * size + np.arange(size))
    items = Items(np.empty((size, LAST_END + 1), np.int32), np.empty(size, np.uint8), options, keys)
    _mark_shared(texts, items)
    support = np.diff(texts.bounds[size : 2 * size + 1]) + np.diff(texts.bounds[options])
    own = np.empty(size, bool)
    questions.outline_prompts(
        texts.roles, texts.bounds, support, items.outlines, items.modes, own, code_stamp()
    )
    spans = _choose_seeds(texts, items, own)
    items.modes[np.bincount(spans.items, minlength=size) == 0] = TOO_SHORT
    return Index(texts, items, seeds.make_seeds(texts.tokens, spans))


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


def _mark_shared(texts: Texts, items: Items) -> None:
    """Mark the wording of prompts and contexts that is instruction, template or shared passage."""
    size, bounds = len(items.keys), texts.bounds
    # Sums of token hashes, so that the order of options makes no difference.
    totals = np.zeros(len(texts.tokens) + 1, np.uint32)
    np.cumsum(texts.tokens, dtype=np.uint32, out=totals[1:])
    totals = totals[bounds]
    sums = np.diff(totals)
    answers = np.where(np.diff(bounds)[items.keys] > 0, sums[items.keys], sums[:size])
    tags = (answers + sums[size : 2 * size] + np.diff(totals[items.options])).astype(np.uint16)
    tags, shared = np.tile(tags, 2), np.zeros(bounds[2 * size], bool)
    runs = len(shared) + questions.RUN * np.count_nonzero(np.diff(bounds[: 2 * size + 1]))
    shares = 2 * (runs // (2 * _RUNS_AT_ONCE) + 1)

    def mark(share: int) -> None:
        table = np.zeros(1 << int(1.5 * runs / shares + 1024).bit_length(), np.uint64)
        questions.mark_shared(texts.tokens, bounds, tags, share, shares, table, shared)

    # Two at a time, however many cores there are: each table takes up to 256 MB.
    for share in range(0, shares, 2):
        in_threads(mark, (share, share + 1))
    np.bitwise_or(texts.roles[: len(shared)], SHARED, out=texts.roles[: len(shared)], where=shared)


def _choose_seeds(texts: Texts, items: Items, own: NDArray[np.bool_]) -> Spans:
    """Tile each question. Where tiles are crowded, as in a template, seed a whole text instead."""
    size, bounds = len(own), texts.bounds
    every, checked = np.arange(size), items.modes != TOO_SHORT
    cores = Spans(every, items.outlines[:, CORE], items.outlines[:, CORE_END])
    contexts = Spans(every, bounds[size : 2 * size], bounds[size + 1 : 2 * size + 1])
    owners = np.repeat(every, np.diff(items.options))
    options = Spans(owners, bounds[3 * size : -1], bounds[3 * size + 1 :])
    supported = items.modes == WITH_SUPPORT
    by_question = checked & own & (cores.stops - cores.starts >= seeds.SHORTEST)
    tiles = seeds.tiles(
        Spans.join(cores.where(by_question), contexts.where(supported & ~by_question))
    )
    crowded = seeds.is_crowded(texts.tokens, tiles)
    lacking = checked & ~by_question
    lacking[tiles.items[crowded]] = True
    backed = lacking & supported
    wholes = Spans.join(cores.where(lacking), contexts.where(backed), options.where(backed[owners]))
    return Spans.join(tiles.where(~crowded), seeds.rarest(texts.tokens, wholes))
