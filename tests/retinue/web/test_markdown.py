import asyncio
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from retinue.web.markdown import render, render_as_typed, render_growing
from retinue.web.streaming import frames

TAGS = {"p", "br", "a", "em", "strong", "s", "code", "pre", "span", "figure", "figcaption", "button"}
TAGS |= {"ul", "ol", "li", "blockquote", "hr", "h3", "h4", "h5", "h6"}
TAGS |= {"table", "thead", "tbody", "tr", "th", "td"}
ATTRIBUTES = {"href", "target", "rel", "title", "class", "tabindex", "type", "data-copy", "start"}
PIECES = [
    *["<script>", "<img src=x onerror=a()>", "<", ">", '"', "&#106;", "[", "]", "(", ")", "![a](", "[a]("],
    *[
        "javascript:a()",
        "JaVa\tScript:a",
        "data:image/png;base64,AA",
        "//host/x",
        "/api/x",
        "http://[:::]/",
        "http://a.b/c",
    ],
    *[
        "\n",
        "\n\n",
        "```",
        "```html\n",
        '```"><b>\n',
        "|a|\n|-:|\n",
        "- ",
        "1. ",
        "> ",
        "*",
        "`",
        " ",
        "word",
    ],
]


class Elements(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


def links(text):
    return [attributes["href"] for tag, attributes in Elements(render(text)).found if tag == "a"]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_no_text_becomes_markup_that_runs_or_loads(text):
    for tag, attributes in Elements(render(text) + render_as_typed(text)).found:
        assert tag in TAGS
        assert attributes.keys() <= ATTRIBUTES
        assert attributes.get("href", "https://").startswith(("http://", "https://", "mailto:"))


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("See https://a.org/x.", "https://a.org/x"),
        ("(https://a.org/Mars_(planet))", "https://a.org/Mars_(planet)"),
        ("See https://a.org/pkg/__init__.py now", "https://a.org/pkg/__init__.py"),
        ("**https://a.org/a_b** and", "https://a.org/a_b"),
        ("_https://a.org/x_", "https://a.org/x"),
        ("见https://a.org/x。", "https://a.org/x"),
        ("[https://a.org](https://b.org)", "https://b.org"),
        ("![chart](https://a.org/c.png)", "https://a.org/c.png"),
    ],
)
def test_addresses_become_one_link(text, address):
    assert links(text) == [address]


def test_a_link_into_this_server_is_only_text():
    assert render("[log](/api/status)") == "<p>log</p>\n"


@pytest.mark.parametrize(
    "text", ["Sources:\n\n[1]: https://a.org/kept", "> " * 50 + "kept", "- " * 25 + "kept"]
)
def test_no_words_go_missing(text):
    assert "kept" in render(text)


def test_an_image_with_a_broken_address_is_its_label():
    assert "chart" in render("![chart](http://[:::]/)")


def test_what_the_owner_typed_keeps_every_character_beside_a_link_or_code():
    typed = "# 2*3*4 in __init__.py\n  - on \\\\nas\\share &amp; [a](b)"
    html = render_as_typed(f"{typed} https://a.org `code`")
    assert typed.replace("&", "&amp;") in html
    assert [tag for tag, _ in Elements(html).found] == ["p", "a", "code"]


def test_a_cell_can_break_its_lines():
    html = render("|a|\n|-|\n|one<br>two `<br>`|\n\n<br>")
    assert (html.count("<br />"), html.count("&lt;br&gt;")) == (1, 2)


def test_a_stream_of_renderings_can_be_taken_up_again():
    text = "😀 one\r\n\r\ntwo\x0cb\n\nthree\n\nfour\n\nfive"

    async def follow(start, *texts):
        coming = iter([*texts, ""])
        return [frame async for frame in frames(lambda: next(coming), start)]

    first = asyncio.run(follow(0, text[:9], text[:26]))
    [last] = asyncio.run(follow(first[-1].start, text))
    assert "".join(frame.settled for frame in [*first, last]) + last.rest == render(text)
    assert last.length == len(text) + 1


def test_tasks_have_boxes():
    assert render("- [x] a\n- [ ] b").count('<li class="task">') == 2
    assert "☑ a" in render("- [x] a")


def test_code_is_highlighted_if_its_language_is_known():
    assert '<span class="k">def</span>' in render("```python\ndef f(): pass\n```")
    assert ">a &lt; b\n<" in render("```nonesuch\na < b\n```")


BLOCKS = [
    "word",
    "\n",
    "\n\n",
    "- ",
    "1. ",
    "2",
    ". ",
    "```\n",
    "> ",
    "# ",
    "|a|b|\n",
    "|-|-|\n",
    "    ",
    "---",
]


@given(st.lists(st.sampled_from(BLOCKS), max_size=40))
def test_a_reply_rendered_as_it_grows_ends_as_if_rendered_whole(pieces):
    settled = rest = still_open = ""
    for piece in pieces:
        answer = render_growing(still_open := still_open + piece)
        settled, rest = settled + answer.settled, answer.rest
        still_open = "".join(still_open.splitlines(keepends=True)[answer.lines :])
    assert settled + rest == render("".join(pieces))
