"""Page reading beside its baselines: extraction against trafilatura, passages against a page's head.

    python -m benchmarks.telem_pages DATA

DATA holds pages.jsonl.gz (WCXB) and xquad.{en,zh}.json.gz. Even-numbered pages and articles were used
for tuning; odd-numbered ones are held out. Times are CPU time on one core.
"""

from __future__ import annotations

import argparse
import gzip
import json
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import mean
from typing import Any

import trafilatura
import turbohtml

from telem_web.fetch import extraction, passages

BUDGET = 4_000
LARGE_BYTES = 5_000_000

Extractor = Callable[[str, str], str]


def ours(html: str, url: str) -> str:
    return extraction.to_markdown(turbohtml.parse(html, positions=False), url)


def baseline(html: str, url: str) -> str:
    return trafilatura.extract(html, output_format="markdown") or ""


EXTRACTORS: dict[str, Extractor] = {"telem": ours, "trafilatura": baseline}


def words(markdown: str) -> list[str]:
    return re.findall(r"\w+", re.sub(r"!\[[^\]]*\]\([^)]*\)|\]\([^)]*\)", " ", markdown).lower())


def f1(found: str, wanted: str) -> float:
    ours, theirs = Counter(words(found)), Counter(words(wanted))
    total = ours.total() + theirs.total()
    return 2 * (ours & theirs).total() / total if total else 1.0


def kept(page: dict[str, Any], found: str, selector: str) -> list[bool]:
    """For each such element that belongs to the labelled content, whether all its words survive, in order."""
    wanted, got = "".join(words(page["main_content"])), "".join(words(found))
    texts = ["".join(words(element.text)) for element in turbohtml.parse(page["html"]).select(selector)]
    return [text in got for text in texts if len(text) > 10 and text in wanted]


def timed(extract: Extractor, html: str, url: str = "https://example.org/") -> tuple[str, float]:
    start = time.process_time()
    return extract(html, url), time.process_time() - start


def quality(pages: list[dict[str, Any]]) -> None:
    for name, extract in EXTRACTORS.items():
        texts, seconds = zip(*(timed(extract, page["html"], page["url"]) for page in pages), strict=True)
        scores = defaultdict(list)
        code, rows = [], []
        for page, text in zip(pages, texts, strict=True):
            scores[page["type"]].append(f1(text, page["main_content"]))
            code += kept(page, text, "pre")
            rows += kept(page, text, "tr")
        print(
            f"  {name:12} F1 {mean(score for group in scores.values() for score in group):.3f}, "
            f"{len(pages) / sum(seconds):.0f} pages/s, slowest {max(seconds):.2f} s, "
            f"code blocks {sum(code)}/{len(code)}, table rows {sum(rows)}/{len(rows)}"
        )
        print(" " * 15 + ", ".join(f"{kind} {mean(group):.2f}" for kind, group in sorted(scores.items())))


def large_pages(pages: list[dict[str, Any]], extractors: list[str]) -> None:
    def repeated(unit: str, size: int = LARGE_BYTES) -> str:
        return "".join(unit.format(n=n) for n in range(size // len(unit)))[:size]

    bodies = "".join(re.sub(r"(?is)<head.*?</head>|</?(?:html|body)[^>]*>", "", p["html"]) for p in pages)
    shapes = {
        "largest real page": max((page["html"] for page in pages), key=len),
        "real pages joined": bodies[:LARGE_BYTES],
        "one table": "<table>" + repeated("<tr><td>{n}</td><td><a href='/{n}'>Item {n}</a></td></tr>"),
        "a manual": repeated("<h2>Part {n}</h2><p>Call <code>f{n}</code> first.</p><pre>f({n})</pre>"),
        "a thread": repeated("<div class='comment'><div class='meta'><b>u{n}</b></div><p>Me too.</p></div>"),
        "nested tables": repeated("<table><tr><td>{n}" * 20 + "</table>" * 20),
        "unclosed tables": repeated("<table><tr><td>{n}"),
        "unclosed tags": repeated("<div class='menu'><span>{n}"),
    }
    for shape, html in shapes.items():
        times = ", ".join(f"{name} {timed(EXTRACTORS[name], html)[1]:.2f} s" for name in extractors)
        print(f"  {shape:18} {len(html) / 1e6:.1f} MB: {times}", flush=True)


def answers(articles: list[dict[str, Any]]) -> None:
    """The articles make one page. An answer is kept if its own place in the page is shown."""
    page, questions = "", []
    for article in articles:
        page += f"## {article['title'].replace('_', ' ')}\n\n"
        for paragraph in article["paragraphs"]:
            for question in paragraph["qas"]:
                answer = question["answers"][0]
                start = len(page) + answer["answer_start"]
                questions.append((question["question"], start, start + len(answer["text"])))
            page += paragraph["context"] + "\n\n"
    results = defaultdict(list)
    for goal, start, end in questions:
        spans = passages.matching(page, goal, BUDGET) or [passages.stretch(page, 0, BUDGET)]
        results["head"].append(end <= BUDGET)
        results["passages"].append(any(low <= start and end <= high for low, high in spans))
    shares = ", ".join(f"{name} {mean(found):.1%}" for name, found in results.items())
    print(f"    {len(questions)} questions on {len(page):,} characters: {shares}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tuning", action="store_true", help="use the tuning half")
    parser.add_argument("--slow", action="store_true", help="give trafilatura the large pages too (minutes)")
    arguments = parser.parse_args()
    half = slice(0 if arguments.tuning else 1, None, 2)

    with gzip.open(arguments.data / "pages.jsonl.gz", "rt", encoding="utf-8") as lines:
        pages = [json.loads(line) for line in lines][half]
    print(f"Main content of {len(pages)} pages")
    quality(pages)
    print(f"Answers kept in {BUDGET:,} characters")
    for language in ("en", "zh"):
        print(f"  {language}")
        answers(
            json.loads(gzip.decompress((arguments.data / f"xquad.{language}.json.gz").read_bytes()))["data"][
                half
            ]
        )
    print("Large pages")
    large_pages(pages, list(EXTRACTORS) if arguments.slow else ["telem"])


if __name__ == "__main__":
    main()
