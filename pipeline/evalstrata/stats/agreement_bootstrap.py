"""Resampling items, for the ratio of observed to expected disagreement."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evalstrata.core.digests import hash_ranks
from evalstrata.stats.agreement_distances import Floats

# Items of more kinds than this are dealt into as many blocks, which are resampled in their place.
_MAX_UNITS = 500


@dataclass(frozen=True)
class Bootstrap:
    resamples: int
    seed: int | str

    def named(self, name: str) -> Self:
        """Draws that are independent of this one's."""
        return replace(self, seed=f"{self.seed}:{name}")

    def ratios(self, observed: Floats, expected: Floats) -> Floats:
        """Draws of sum(observed) / sum(expected) over two or more items, in any order.

        This is the Bayesian bootstrap (Rubin 1981): items get exponential weights, so that those
        with equal values can share one gamma draw. As in Jeffreys' interval for a proportion, half
        an agreeing and half a disagreeing item join them. Without those, a small sample that
        happens to hold no gross disagreement would claim that none exists.
        """
        # RandomState's streams are frozen; Generator's may change with numpy.
        random = np.random.RandomState(int(hash_ranks(self.seed, ["bootstrap"])[0] >> 32))
        items = len(observed)
        # As complex numbers, the pairs sort and add in one go.
        both = ((observed + 1j * expected) / expected.mean()).round(9)
        units, counts = np.unique(both, return_counts=True)
        if len(units) > _MAX_UNITS:
            dealt, block = np.repeat(units, counts), random.permutation(items) % _MAX_UNITS
            units = np.bincount(block, dealt.real) + 1j * np.bincount(block, dealt.imag)
            counts = np.ones(_MAX_UNITS, np.int64)

        # Items with a rare label carry the estimate, so the added halves are as weighty as those.
        size = np.mean(both.imag**2)
        units = np.append(units, [1j * size, max(both.real.max(), 2 * size) + 1j * size])
        weights = random.standard_gamma(np.append(counts, [0.5, 0.5]), (self.resamples, len(units)))
        ratios = (weights @ units.real).clip(1e-9) / (weights @ units.imag).clip(1e-9)

        # These weights understate the variance by (n - 1) / (n + 2).
        middle = np.median(ratios)
        return middle * (ratios / middle) ** np.sqrt((items + 2) / (items - 1))
