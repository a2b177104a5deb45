"""Page reading beside its baselines: extraction against trafilatura, passages against a page's head.

    python -m benchmarks.telem_pages DATA

DATA holds pages.jsonl.gz and more-pages.jsonl.xz (WCXB), and xquad.{en,zh}.json.gz. Times are CPU time on
one core. The plugin's model was trained on these pages, so its F1 comes from the cross-validation in
scripts/train_selection.py. XQuAD's even-numbered articles were used for tuning; the others are held out.
"""

from __future__ import annotations

import argparse
import gzip
import json
import re
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import mean
from typing import Any

import trafilatura

from benchmarks.telem_wcxb import LabelledPage, all_pages, read_pages, report
from telem_web.fetch import passages
from telem_web.readers import dispatch

BUDGET = 4_000
LARGE_BYTES = 5_000_000

Extractor = Callable[[str, str], str]


def ours(html: str, url: str) -> str:
    return dispatch.read(html.encode(), url=url, content_type="text/html", charset="utf-8", whole=False).text


def baseline(html: str, url: str) -> str:
    return trafilatura.extract(html, output_format="markdown") or ""


EXTRACTORS: dict[str, Extractor] = {"telem": ours, "trafilatura": baseline}


def timed(extract: Extractor, html: str, url: str = "https://example.org/") -> tuple[str, float]:
    start = time.process_time()
    return extract(html, url), time.process_time() - start


def speed(pages: list[LabelledPage]) -> None:
    """Times the extractors in turn on each page, so that a busy machine slows both alike."""
    seconds = defaultdict(list)
    for page in pages[:1] + pages:
        for name, extract in EXTRACTORS.items():
            seconds[name].append(timed(extract, page.html, page.url)[1])
    for name, (_warm_up, *times) in seconds.items():
        print(f"  {name:12} {len(times) / sum(times):.0f} pages/s, slowest {max(times):.2f} s")


def large_pages(pages: list[LabelledPage], extractors: list[str]) -> None:
    def repeated(unit: str, size: int = LARGE_BYTES) -> str:
        return "".join(unit.format(n=n) for n in range(size // len(unit)))[:size]

    bodies = "".join(re.sub(r"(?is)<head.*?</head>|</?(?:html|body)[^>]*>", "", p.html) for p in pages)
    shapes = {
        "largest real page": max((page.html for page in pages), key=len),
        "real pages joined": bodies[:LARGE_BYTES],
        "one table": "<table>" + repeated("<tr><td>{n}</td><td><a href='/{n}'>Item {n}</a></td></tr>"),
        "a manual": repeated("<h2>Part {n}</h2><p>Call <code>f{n}</code> first.</p><pre>f({n})</pre>"),
        "a thread": repeated("<div class='comment'><div class='meta'><b>u{n}</b></div><p>Me too.</p></div>"),
        "nested tables": repeated("<table><tr><td>{n}" * 20 + "</table>" * 20),
        "unclosed tables": repeated("<table><tr><td>{n}"),
        "unclosed tags": repeated("<div class='menu'><span>{n}"),
    }
    for index, (shape, html) in enumerate(shapes.items()):
        # trafilatura takes minutes on the manual, so it gets only the pages before that.
        names = extractors if index < 3 else extractors[:1]
        times = ", ".join(f"{name} {timed(EXTRACTORS[name], html)[1]:.2f} s" for name in names)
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
        spans = passages.matching(page, goal, BUDGET) or [passages.span_from(page, 0, BUDGET)]
        results["head"].append(end <= BUDGET)
        results["passages"].append(any(low <= start and end <= high for low, high in spans))
    shares = ", ".join(f"{name} {mean(found):.1%}" for name, found in results.items())
    print(f"    {len(questions)} questions on {len(page):,} characters: {shares}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tuning", action="store_true", help="use the tuning half of XQuAD")
    parser.add_argument("--slow", action="store_true", help="also score trafilatura, and give it large pages")
    arguments = parser.parse_args()
    half = slice(0 if arguments.tuning else 1, None, 2)

    # The other pages have lost their scripts and styles, so they are not timed.
    pages = read_pages(arguments.data / "pages.jsonl.gz")
    print(f"Speed on {len(pages)} pages")
    speed(pages)
    if arguments.slow:
        labelled = all_pages(arguments.data)
        print(f"trafilatura on {len(labelled)} pages")
        print(f"  {report(labelled, [baseline(page.html, page.url) for page in labelled])}")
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
