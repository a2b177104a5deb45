"""The trained model: word weights and boosted decision trees, evaluated without a numerical library."""

from __future__ import annotations

import functools
import json
import math
import sys
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from .features import Columns, WordWeights, describe
from .outline import Outline

PATH = Path(__file__).with_name("data") / "model.json"

# A leaf's value, or [feature, threshold, tree for values up to the threshold, tree for the others].
Tree: TypeAlias = "int | tuple[int, int, Tree, Tree]"


@dataclass(frozen=True)
class Model:
    """A block's log-odds are `bias` plus `scale` times the sum of its leaves, which fits in 16 bits."""

    words: WordWeights
    features: list[str]
    trees: list[Tree]
    scale: float
    bias: float

    def probabilities(self, page: Outline) -> list[float]:
        """Return for each block the probability that it is main content."""
        totals = self.totals(describe(page, self.words))
        return [1 / (1 + math.exp(-self.bias - self.scale * total)) for total in totals]

    def totals(self, columns: Columns) -> list[int]:
        """Return the sum of each block's leaves.

        All blocks go down a tree together, each in its own 16 bits of one long integer. Adding 255 less
        the threshold to a feature sets bit 8 for just the blocks that exceed the threshold.
        """
        count = len(columns[self.features[0]])
        values = [_pack(columns[name]) for name in self.features]
        ones = _pack([1] * count)
        offsets = [ones * (255 - threshold) for threshold in range(256)]
        total = 0
        pending = [(tree, ones << 8) for tree in self.trees]
        for tree, blocks in pending:
            while not isinstance(tree, int):
                feature, threshold, low, high = tree
                above = (values[feature] + offsets[threshold]) & blocks
                if above == blocks:
                    tree = high
                    continue
                if above:
                    pending.append((high, above))
                    blocks ^= above
                tree = low
            total += blocks * tree
        return array("H", (total >> 8).to_bytes(2 * count, sys.byteorder)).tolist()


def _pack(values: Sequence[int]) -> int:
    return int.from_bytes(array("H", values), sys.byteorder)


@functools.cache
def load() -> Model:
    stored = json.loads(PATH.read_bytes())
    return Model(WordWeights(**stored.pop("words")), **stored)
