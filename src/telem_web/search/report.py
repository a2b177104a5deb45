"""Formats the results of a batch of queries within a budget of characters."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..text import Report, clip, fair_shares, one_line
from .results import Hit, ProviderResults

_MOST_RELATED = 6
_EXTRA_CHARS = 1_000
# Fewer results with something to read beat a long list of bare links.
_LEAST_SNIPPET = 160
_INDENT = "\n   "
_MORE = "[Partial: {count} more. To continue, repeat this query with offset={offset}.]"
_CUT = "[Partial: texts ending in … are cut. telem_fetch reads the pages.]"
_FOOTER_CHARS = len(_MORE) + len(_CUT)


@dataclass
class Section:
    """One query's outcome. `error` says why it has no results at all."""

    query: str
    listings: list[ProviderResults] = field(default_factory=list)
    hits: list[Hit] = field(default_factory=list)
    error: str = ""


def write(sections: list[Section], notes: list[str], offset: int, budget: int) -> Report:
    parts = [clip("\n".join(f"Note: {note}" for note in notes), budget // 4)] if notes else []
    room = budget - sum(map(len, parts)) - 2 * len(sections)
    writers = [_SectionWriter(number, section, offset) for number, section in enumerate(sections, 1)]
    shown: dict[str, tuple[str, str]] = {}
    for writer, share in zip(writers, fair_shares([writer.size for writer in writers], room), strict=True):
        parts.append(clip(writer.write(share, shown), share))
    return Report("\n\n".join(parts), len(sections), sum(bool(section.error) for section in sections))


@dataclass
class _Entry:
    label: str
    identity: str
    title: str
    url: str
    credits: str
    text: str

    @property
    def head(self) -> str:
        return f"\n\n{self.label} {self.title}{_INDENT}{self.url} ({self.credits})"


class _SectionWriter:
    """Formats one section, once it is told its share of the budget."""

    def __init__(self, number: int, section: Section, offset: int) -> None:
        self._offset = offset
        self._heading = f"## Query {number}: {one_line(section.query, 200)}"
        self._status_lines = "".join(f"\n{line}" for line in _status_lines(section, offset))
        self._entries = [
            _entry(f"{number}.{rank}", hit) for rank, hit in enumerate(section.hits[offset:], offset + 1)
        ]
        body = sum(len(entry.head) + len(_INDENT) + len(entry.text) for entry in self._entries)
        self.size = len(self._heading) + len(self._status_lines) + body + (_FOOTER_CHARS if body else 0)

    def write(self, share: int, shown: dict[str, tuple[str, str]]) -> str:
        """Return the text. `shown` has the label and text of each page shown so far, and gains ours."""
        top = self._heading + self._status_lines
        if not self._entries:
            return top if len(top) <= share else clip(self._heading, share // 3) + self._status_lines
        if self.size > share:
            top = clip(self._heading, share // 4) + clip(self._status_lines, share // 4)
        room = share - len(top) - _FOOTER_CHARS

        entries = self._choose(room, shown)
        heads = [entry.head for entry in entries]
        room -= sum(map(len, heads)) + len(_INDENT) * len(entries)
        shares = fair_shares([len(entry.text) for entry in entries], room)
        lines, cut = [top], False
        for entry, head, size in zip(entries, heads, shares, strict=True):
            shown.setdefault(entry.identity, (entry.label, entry.text))
            lines += [head, _INDENT + clip(entry.text, size) if size else ""]
            cut |= size < len(entry.text)
        if cut:
            lines.append(f"\n\n{_CUT}")
        if count := len(self._entries) - len(entries):
            lines.append("\n" + _MORE.format(count=count, offset=self._offset + len(entries)))
        return "".join(lines)

    def _choose(self, room: int, shown: dict[str, tuple[str, str]]) -> list[_Entry]:
        chosen: list[_Entry] = []
        for entry in self._entries:
            if earlier := shown.get(entry.identity):
                entry.url = f"see {earlier[0]}"
                entry.text = "" if entry.text == earlier[1] else entry.text
            room -= len(entry.head) + len(_INDENT)
            snippet = min(len(entry.text), _LEAST_SNIPPET)
            if room < (snippet if chosen else 0):
                break
            room -= snippet
            chosen.append(entry)
        return chosen


def _entry(label: str, hit: Hit) -> _Entry:
    row = hit.row
    credits = [", ".join(hit.providers), one_line(row.date, 30), one_line(row.author, 60)]
    # Indented, a page's text cannot pose as another result.
    lines = (line for text in row.texts for line in text.splitlines() if line.strip())
    title = one_line(row.title, 200) or hit.host
    return _Entry(label, hit.identity, title, row.url, "; ".join(filter(None, credits)), _INDENT.join(lines))


def _status_lines(section: Section, offset: int) -> list[str]:
    lines = [section.error] if section.error else []
    if not section.error and len(section.hits) <= offset:
        lines.append(f"No results after the first {len(section.hits)}." if section.hits else "No results.")
    for listing in section.listings:
        if listing.problem:
            lines.append(f"{listing.provider}{' failed' if listing.failed else ''}: {listing.problem}")
    if offset:
        return lines
    for listing in section.listings:
        lines += [
            f"{label} ({listing.provider}): {one_line(text, _EXTRA_CHARS)}" for label, text in listing.extras
        ]
    related = list(dict.fromkeys(item for listing in section.listings for item in listing.related))
    if related:
        lines.append("Related: " + "; ".join(one_line(item, 120) for item in related[:_MOST_RELATED]))
    return lines
