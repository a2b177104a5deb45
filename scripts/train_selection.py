"""Trains the model that selects a page's main content, or cross-validates the training by site.

    uv pip install --group training
    python -m scripts.train_selection DATA [--validate]

DATA holds pages.jsonl.gz and more-pages.jsonl.xz: WCXB's pages, as lines of JSON with `id`, `url`, `type`,
`html` and `main_content`. Logistic regressions first weigh words. Boosted trees then learn from those
scores and from each block's surroundings.
"""

from __future__ import annotations

import argparse
import dataclasses
import json
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import lightgbm
import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse, special

from benchmarks.telem_wcxb import LabelledPage, all_pages, report, words
from telem_web.readers import html, markdown, selection
from telem_web.readers.selection import features, model
from telem_web.readers.selection.features import WordWeights
from telem_web.readers.selection.outline import Outline, read_metadata

FOLDS = 5
TREES = 260
BOOSTING = {
    "objective": "cross_entropy",
    "num_leaves": 32,
    "learning_rate": 0.065,
    "extra_trees": True,
    "feature_fraction": 0.3,
    "min_data_in_leaf": 100,
    "lambda_l2": 30,
    "max_bin": 63,
    "use_missing": False,
    "num_threads": 1,
    "deterministic": True,
    "verbose": -1,
}
# For each place of a word: on how many sites it must occur there, and the penalty on its weight.
PLACES = {"path": (6, 0.7), "element": (6, 0.7), "text": (25, 0.05), "metadata": (5, 1.5), "names": (5, 9.0)}
PAGE_TYPES = {
    "a forum": ("forum",),
    "an article": ("article", "documentation"),
    "a product": ("product",),
    "a list": ("listing", "collection"),
    "a service": ("service",),
}
# Smaller weights are left out of the model.
LEAST_WEIGHT = 0.02

Floats = NDArray[np.float64]
Word = tuple[str, str]


@dataclass
class Example:
    """A page's outline, with each block's label and its number of words."""

    page: LabelledPage
    outline: Outline
    labels: Floats
    lengths: Floats

    @property
    def site(self) -> str:
        # A company's documentation and its blog are one site.
        labels = (urlsplit(self.page.url).hostname or self.page.id).split(".")
        return ".".join(labels[-3:] if labels[-2:-1] in (["co"], ["com"], ["org"]) else labels[-2:])

    def fold(self, salt: str) -> int:
        return zlib.crc32(f"{salt}{self.site}".encode()) % FOLDS


def label(page: LabelledPage) -> Example | str:
    """Label each block with the share of its word trigrams that the page's main content has.

    A page that the model is never asked about gives its final text instead.
    """
    document = html.parse(page.html.encode(), "utf-8")
    metadata = read_metadata(document, page.url)
    markdown.prepare(document, page.url)
    everything = markdown.render(document)
    if (outline := selection.outline_of(document, metadata)) is None:
        return markdown.render(document) or everything

    wanted = words(page.main_content)
    trigrams, joined = set(_trigrams(wanted)), f" {' '.join(wanted)} "
    lines = {tuple(words(line)) for line in page.main_content.splitlines()}
    texts = [tuple(words(block.markdown)) for block in outline.blocks]
    hits = [trigram in trigrams for trigram in _trigrams([word for text in texts for word in text])]
    copies, labels, start = Counter(texts), [], 0
    for text in texts:
        end = start + len(text)
        if len(text) < 3:
            labels.append(text in lines or all(any(hits[max(0, i - 2) : i + 1]) for i in range(start, end)))
        else:
            # A text that the page repeats more often than its main content does shares the credit.
            needed = max(1, joined.count(f" {' '.join(text)} ")) if copies[text] > 1 else 1
            labels.append(np.mean(hits[start : end - 2]) * min(1, needed / copies[text]))
        start = end
    return Example(page, outline, np.array(labels, float), np.array(list(map(len, texts)), float))


def _trigrams(sequence: list[str]) -> Iterable[tuple[str, str, str]]:
    return zip(sequence, sequence[1:], sequence[2:], strict=False)


class Regression:
    """A logistic regression on words, whose rows are built once and fitted on any subset of the pages."""

    def __init__(
        self, examples: Sequence[Example], rows_of: Callable[[Outline], list[dict[Word, float]]]
    ) -> None:
        sites: dict[Word, set[str]] = defaultdict(set)
        for example in examples:
            for word in set().union(*rows_of(example.outline)):
                sites[word].add(example.site)
        self._words = sorted(word for word, seen in sites.items() if len(seen) >= PLACES[word[0]][0])
        self._penalties = np.array([PLACES[place][1] for place, _ in self._words])
        columns = {word: index for index, word in enumerate(self._words)}
        self._rows = {}
        for example in examples:
            rows = rows_of(example.outline)
            cells = [(v, n, columns[w]) for n, row in enumerate(rows) for w, v in row.items() if w in columns]
            values, *places = np.array(cells).reshape(-1, 3).T
            shape = (len(rows), len(columns))
            self._rows[example.page.id] = sparse.csr_array((values, np.array(places, np.int32)), shape=shape)

    def fit(self, examples: Sequence[Example], labels: Floats, weights: Floats) -> dict[Word, float]:
        rows = sparse.vstack([self._rows[example.page.id] for example in examples], format="csr")

        def loss(coefficients: Floats) -> tuple[float, Floats]:
            odds, pull = rows @ coefficients, self._penalties * coefficients
            error = weights @ (np.logaddexp(0, odds) - labels * odds) + pull @ coefficients / 2
            return error, rows.T @ (weights * (special.expit(odds) - labels)) + pull

        start = np.zeros(len(self._words))
        fitted = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 50}).x
        return {
            w: round(v, 2)
            for w, v in zip(self._words, fitted.tolist(), strict=True)
            if abs(v) >= LEAST_WEIGHT
        }


def _block_rows(outline: Outline) -> list[dict[Word, float]]:
    return [
        {("path", word): 1.0 for word in container.path_words}
        | {("element", word): 1.0 for word in container.words}
        | {("text", word): count / features.text_scale(opening) for word, count in Counter(opening).items()}
        for container, opening in zip(outline.containers, outline.openings, strict=True)
    ]


def _page_rows(outline: Outline) -> list[dict[Word, float]]:
    return [{("metadata" if ":" in word else "names", word): 1.0 for word in outline.page_words}]


def _even_weights(example: Example) -> Floats:
    """Weigh every page alike, and within it a long block somewhat more than a short one."""
    roots = np.sqrt(example.lengths) + 1e-9
    return roots / roots.sum()


def _f1_weights(example: Example) -> Floats:
    """Weigh each block roughly by what a mistake on it costs its page's F1."""
    content = (example.lengths @ example.labels + len(words(example.page.main_content))) / 2
    return example.lengths / (content + 0.15 * example.lengths.sum() + 20)


class Trainer:
    def __init__(self, examples: Sequence[Example]) -> None:
        self._blocks, self._pages = Regression(examples, _block_rows), Regression(examples, _page_rows)

    def train(self, examples: Sequence[Example]) -> model.Model:
        # The trees must see word scores as they are on a site that the words were not fitted to.
        held_out = [self._weigh([e for e in examples if e.fold("words") != fold]) for fold in range(FOLDS)]
        rows = []
        for example in examples:
            columns = features.describe(example.outline, held_out[example.fold("words")])
            rows.append(np.array(list(columns.values()), np.uint8).T)
        weights = sum(
            w / w.mean() for w in (np.hstack(list(map(f, examples))) for f in (_even_weights, _f1_weights))
        )
        data = lightgbm.Dataset(np.vstack(rows), np.hstack([e.labels for e in examples]), weight=weights / 2)
        trees = [
            tree["tree_structure"] for tree in lightgbm.train(BOOSTING, data, TREES).dump_model()["tree_info"]
        ]

        lowest = [min(_leaves(tree)) for tree in trees]
        spread = sum(max(_leaves(tree)) for tree in trees) - sum(lowest)
        scale = spread / (2**16 - 1 - len(trees))
        compact = [_compact(tree, low, scale) for tree, low in zip(trees, lowest, strict=True)]
        return model.Model(self._weigh(examples), list(columns), compact, scale, sum(lowest))

    def _weigh(self, examples: Sequence[Example]) -> WordWeights:
        labels, weights = (
            np.hstack([e.labels for e in examples]),
            np.hstack(list(map(_even_weights, examples))),
        )
        places: dict[str, dict[str, float]] = defaultdict(dict)
        for (place, word), weight in self._blocks.fit(examples, labels, weights).items():
            places[place][word] = weight
        page_types = {}
        for name, types in PAGE_TYPES.items():
            is_so = np.array([example.page.type in types for example in examples], float)
            fitted = self._pages.fit(examples, is_so, np.ones(len(examples)))
            page_types[name] = {word: weight for (_, word), weight in fitted.items()}
        return WordWeights(**places, page_types=page_types)


def _leaves(node: dict[str, Any]) -> list[float]:
    return (
        [node["leaf_value"]]
        if "leaf_value" in node
        else _leaves(node["left_child"]) + _leaves(node["right_child"])
    )


def _compact(node: dict[str, Any], lowest: float, scale: float) -> model.Tree:
    if "leaf_value" in node:
        return round((node["leaf_value"] - lowest) / scale)
    low, high = (_compact(node[side], lowest, scale) for side in ("left_child", "right_child"))
    return node["split_feature"], int(node["threshold"]), low, high


def cross_validate(trainer: Trainer, examples: Sequence[Example]) -> dict[str, list[float]]:
    """Return each page's probabilities, by its id, from a model that saw no page of its site."""
    probabilities = {}
    for fold in range(FOLDS):
        trained = trainer.train([example for example in examples if example.fold("") != fold])
        probabilities |= {e.page.id: trained.probabilities(e.outline) for e in examples if e.fold("") == fold}
    return probabilities


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--validate", action="store_true", help="print the scores, and write no model")
    arguments = parser.parse_args()

    pages = all_pages(arguments.data)
    labelled = [label(page) for page in pages]
    examples = [example for example in labelled if isinstance(example, Example)]
    print(f"{len(pages)} pages of {len({example.site for example in examples})} sites")
    trainer = Trainer(examples)
    if arguments.validate:
        found = cross_validate(trainer, examples)
        texts = [e if isinstance(e, str) else selection.select(e.outline, found[e.page.id]) for e in labelled]
        print(report(pages, texts))
    else:
        stored = json.dumps(dataclasses.asdict(trainer.train(examples)), separators=(",", ":"))
        model.PATH.write_text(stored + "\n")


if __name__ == "__main__":
    main()
