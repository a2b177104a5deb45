"""WCXB's labelled pages, and the scoring of an extractor on them."""

from __future__ import annotations

import gzip
import json
import lzma
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import turbohtml


@dataclass(frozen=True)
class LabelledPage:
    id: str
    url: str
    type: str
    html: str
    main_content: str


def read_pages(*paths: Path) -> list[LabelledPage]:
    pages = []
    for path in paths:
        with (lzma if path.suffix == ".xz" else gzip).open(path, "rt", encoding="utf-8") as lines:
            pages += [LabelledPage(**json.loads(line)) for line in lines]
    return pages


def all_pages(folder: Path) -> list[LabelledPage]:
    return read_pages(folder / "pages.jsonl.gz", folder / "more-pages.jsonl.xz")


def words(markdown: str) -> list[str]:
    return re.findall(r"\w+", re.sub(r"!\[[^\]]*\]\([^)]*\)|\]\([^)]*\)", " ", markdown).lower())


def report(pages: Sequence[LabelledPage], texts: Sequence[str]) -> str:
    """Return the mean F1 and recall of the texts, and how many code blocks and table rows they keep."""
    scores, recalls, code, rows = defaultdict(list), [], [], []
    for page, text in zip(pages, texts, strict=True):
        found, wanted = words(text), words(page.main_content)
        shared = (Counter(found) & Counter(wanted)).total()
        scores[page.type].append(2 * shared / (len(found) + len(wanted)) if found or wanted else 1)
        recalls.append(shared / len(wanted) if wanted else 1)
        document, joined = turbohtml.parse(page.html), ("".join(found), "".join(wanted))
        code += _kept(document.select("pre"), *joined)
        rows += _kept(document.select("tr"), *joined)
    return (
        f"F1 {mean(score for group in scores.values() for score in group):.3f}, recall {mean(recalls):.3f}, "
        f"code blocks {sum(code)}/{len(code)}, table rows {sum(rows)}/{len(rows)}\n    "
        + ", ".join(f"{kind} {mean(group):.2f}" for kind, group in sorted(scores.items()))
    )


def _kept(elements: list[turbohtml.Element], found: str, wanted: str) -> list[bool]:
    """Return, for each element that is in the labelled content, whether all its words survive in order."""
    texts = ["".join(words(element.text)) for element in elements]
    return [text in found for text in texts if len(text) > 10 and text in wanted]
