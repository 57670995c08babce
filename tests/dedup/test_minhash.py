from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from datasketch import MinHash
from hypothesis import given
from hypothesis import strategies as st

from evalstrata.api.items import as_items
from evalstrata.overlap.dedup import minhash
from evalstrata.overlap.dedup.fingerprints import fingerprint
from evalstrata.text.tokens import tokenize

SETS = st.lists(st.lists(st.integers(0, 9) | st.integers(0, 2**32 - 1), min_size=1), min_size=2)


def shingles_of(sets):
    values, sizes = np.concatenate(sets).astype(np.uint32), np.array([len(each) for each in sets])
    return minhash.Shingles(
        values, np.ones(len(values), bool), sizes.cumsum() - sizes, sizes.cumsum()
    )


def overlap(one, other):
    return len(set(one) & set(other)) / len({*one, *other})


@given(SETS)
def test_signatures_equal_datasketchs(sets):
    expected = MinHash.bulk(sets, seed=minhash.SEED, scheme=minhash.SCHEME, hashfunc=int)
    assert minhash.signatures(shingles_of(sets)).tolist() == [
        m.hashvalues.tolist() for m in expected
    ]


@given(SETS)
def test_jaccard_is_exact(sets):
    left, right = np.array(list(combinations(range(len(sets)), 2))).T.copy()
    expected = [overlap(one, other) for one, other in combinations(sets, 2)]
    assert minhash.jaccard(shingles_of(sets), left, right).tolist() == expected


@given(st.lists(st.text("ab c,1+猫狗", max_size=30).map("x{}".format), min_size=2, max_size=2))
def test_shingles_are_pairs_of_adjacent_tokens(texts):
    found = fingerprint(as_items(pd.DataFrame({"prompt": texts}))).shingles
    expected = overlap(*(list(pairwise(["", *tokenize(text), ""])) for text in texts))
    assert minhash.jaccard(found, np.array([0]), np.array([1])) == expected


@pytest.mark.parametrize("threshold", [0.3, 0.5, 0.8, 0.9, 1.0])
def test_pairs_at_the_threshold_are_found_and_none_below(threshold):
    pairs, shared = 5000, round(40 * threshold)
    unions = np.random.default_rng(2).integers(2**32, size=(2 * pairs, 40))
    sets = []
    for n, union in enumerate(unions):
        only = (40 - shared) // 2
        sets += [union[: shared + only], union[only + (n >= pairs) :]]
    labels, _ = minhash.similar_groups(shingles_of(sets), threshold, crowd=60)
    joined = labels[::2] == labels[1::2]
    assert joined[:pairs].mean() >= 0.999
    assert not joined[pairs:].any()
