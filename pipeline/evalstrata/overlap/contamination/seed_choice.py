"""Which runs of each item to look for: ones that a copy keeps and that few other items have."""

import numpy as np

from evalstrata.core.columns import Mask
from evalstrata.overlap.contamination import seeds
from evalstrata.overlap.contamination.item_layout import BETWEEN_PARTS, Items, Parts, Texts
from evalstrata.overlap.contamination.questions import ALONE, TOO_SHORT, WEAK_STEM, WITH_SUPPORT
from evalstrata.overlap.contamination.seeds import Gated, Spans


def choose_seeds(texts: Texts, items: Items, parts: Parts, own: Mask) -> Spans:
    """Tile each question. Where tiles are crowded, as in a template, seed a whole text instead."""
    cores, contexts, options = parts
    checked = items.modes != TOO_SHORT
    supported = checked & (items.modes != ALONE)
    by_question = checked & own & (cores.stops - cores.starts >= seeds.SHORTEST)
    tiles = seeds.tiles(
        Spans.join(cores.where(by_question), contexts.where(supported & ~by_question))
    )
    crowded = seeds.is_crowded(texts.tokens, tiles)
    lacking = checked & ~by_question
    lacking[tiles.items[crowded]] = True
    backed = lacking & supported
    stems = Spans.join(cores.where(lacking), contexts.where(backed)).at_least(seeds.SHORTEST)
    # A weak stem is also looked for where its options are absent.
    by_options = backed & ((items.modes != WEAK_STEM) | ~np.isin(cores.items, stems.items))
    options = options.where(by_options[options.items]).at_least(seeds.SHORTEST)
    return Spans.join(tiles.where(~crowded), seeds.rarest(texts.tokens, Spans.join(stems, options)))


def gate_crowds(
    texts: Texts, items: Items, parts: Parts, spans: Spans, own: Mask
) -> tuple[Spans, Gated]:
    """Tell apart, by their options' rarest tokens, items that have one prompt and no rare run."""
    cores, contexts, options = parts
    may_gate = (items.modes == WITH_SUPPORT) & ~own & (cores.stops - cores.starts >= seeds.SHORTEST)
    suspects = spans.where(may_gate[spans.items])
    crowded = suspects.items[seeds.is_crowded(texts.tokens, suspects)]
    words = options.where(np.isin(options.items, crowded)).each_token()
    # Two keys, since a copy may have lost an option.
    keys = seeds.rarest(texts.tokens, words, most=2)
    lengths = np.diff(texts.bounds[items.options]) + contexts.stops - contexts.starts
    reach = int(lengths[keys.items].max(initial=0)) + BETWEEN_PARTS
    gated = Gated(cores.where(keys.items), texts.tokens[keys.starts], reach)
    return spans.where(~np.isin(spans.items, keys.items)), gated
