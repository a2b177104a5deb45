"""Formats a batch of pages within a budget of characters."""

from __future__ import annotations

from dataclasses import dataclass

from ..arguments import FetchRequest
from ..errors import Blocked, Failure
from ..text import Report, clip, fair_shares, one_line
from . import passages
from .page import Page

_PARTIAL = "[Partial: characters {start:,} to {end:,} of {total:,}. To read on, fetch with offset={end}.]"
_PASSAGES = (
    "[Partial: the lead and passages matching the goal, of {total:,} characters. "
    "For more, fetch with a gap's offset or another goal.]"
)
_UNMATCHED = "[Nothing on the page matches the goal's words.]"
_END = "[Characters {start:,} to {end:,}: the end.]"
_TRUNCATED = (
    "[Partial: Telem sent only the first {total:,} characters. For the rest use a browser tool, "
    "or ask the user to set fallback_to_local.]"
)
_STATUS_CHARS = 160


@dataclass(frozen=True)
class UrlOutcome:
    """The outcome for one URL. `url` is empty when it must not be repeated."""

    url: str
    outcome: Page | Failure


def write(items: list[UrlOutcome], request: FetchRequest, budget: int) -> Report:
    room = budget - 2 * len(items)
    heads = [clip(_head(number, item), room // len(items) * 2 // 3) for number, item in enumerate(items, 1)]
    pages = [item.outcome if isinstance(item.outcome, Page) else None for item in items]
    needs = [_need(page, request) if page else 0 for page in pages]
    shares = fair_shares(needs, room - sum(map(len, heads)))
    parts = [
        head + (clip(_body(page, request, share), share) if page else "")
        for head, page, share in zip(heads, pages, shares, strict=True)
    ]
    return Report("\n\n".join(parts), len(items), pages.count(None))


def _head(number: int, item: UrlOutcome) -> str:
    page = item.outcome
    lines = [f"=== Page {number}: {clip(item.url, 300) or '(address withheld)'}"]
    if isinstance(page, Failure):
        return f"{lines[0]}\n{'Refused' if isinstance(page, Blocked) else 'Failed'}: {page}"
    if page.truncated:
        lines.append(_TRUNCATED.format(total=len(page.text)))
    lines += [f"Note: {note}" for note in page.notes]
    if page.url != item.url:
        lines.append(f"Found at: {one_line(page.url, 300)}")
    if title := one_line(page.title, 200):
        lines.append(f"Title: {title}")
    return "\n".join(lines)


def _need(page: Page, request: FetchRequest) -> int:
    return min(max(0, len(page.text) - request.offset), request.max_chars) + _STATUS_CHARS


def _body(page: Page, request: FetchRequest, share: int) -> str:
    """Return a page's status and text. The status is first, so that no later cut can hide it."""
    text, total, limit = page.text, len(page.text), max(0, share - _STATUS_CHARS)
    if request.offset >= total:
        return f"\n[Nothing at that offset: the text has {total:,} characters.]"
    if not request.offset and total <= limit:
        return f"\n\n{text}"

    unmatched = ""
    if request.goal and not request.offset:
        if spans := passages.matching(text, request.goal, limit):
            return f"\n{_PASSAGES.format(total=total)}\n\n{passages.quote(text, spans)}"
        unmatched = f"\n{_UNMATCHED}"
    start, end = passages.span_from(text, request.offset, limit)
    status = (_END if end == total else _PARTIAL).format(start=start, end=end, total=total)
    return f"\n{status}{unmatched}\n\n{text[start:end]}"
