import pytest
import turbohtml

from telem_web.fetch.extraction import to_markdown

PROSE = "<p>Green tea wants water well below the boil, a warm pot, and no more than two minutes.</p>" * 8


def read(content):
    html = f"""
        <body class="has-sidebar"><header><a href="/">Home</a></header><nav>Shop</nav>
        <div class="cookie-banner"><p>We use cookies.</p><button>Accept</button></div>
        <main><article><h1>Brewing</h1>{PROSE}{content}{PROSE}</article></main>
        <div class="related"><a href="/x">Ten more teas</a></div><footer>Copyright</footer>"""
    return to_markdown(turbohtml.parse(html), "https://example.org/guides/tea")


def test_the_site_around_the_page_is_dropped():
    assert set(read("").split("\n\n")) == {"# Brewing", turbohtml.parse(PROSE).select_one("p").text}


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<h2>Pots<a href='#pots'>¶</a></h2>", "## Pots"),
        (
            '<pre><code class="language-py">if hot:\n\n'
            '    <span class="comment"># wait</span>\n    a_b *= 2</code></pre>',
            "```py\nif hot:\n\n    # wait\n    a_b *= 2\n```",
        ),
        (
            '<table><tr><td class="linenos"><pre>1\n2</pre><td><pre>if a:\n    b</pre></table>',
            "```\nif a:\n    b\n```",
        ),
        (
            "<table><tr><th>Tea<th>Iced<tr><td>a|b<td><img src=t.png alt=yes></table>",
            "| Tea | Iced |\n| --- | --- |\n| a\\|b | yes |",
        ),
        (
            "<table><caption>Heat</caption><tr><th colspan=2>All"
            "<tr><td rowspan=2>70<td>a<tr><td><a href=b>b</a></table>",
            "Heat\n\n| All |  |\n| --- | --- |\n| 70 | a |\n| 70 | [b](https://example.org/guides/b) |",
        ),
        (
            "<p><a href='http://[bad'>a</a>, <a href='../pots' title='x'>b</a>, "
            "<a href='javascript:go()'>c</a>.",
            "[a](http://[bad), [b](https://example.org/pots), c.",
        ),
        ("<ol><li>Warm<li>Pour<ul><li>slowly</ul></ol>", "1. Warm\n2. Pour\n   - slowly"),
        ("<p>Was <del>$9</del>, for 10<sup>3</sup> <b>cups</b>.", "Was ~~$9~~, for 10^3^ cups."),
        ('<p>So <math alttext="x^2"><mi>x</mi><mn>2</mn></math> grows.', "So $x^2$ grows."),
        ("<aside class=warning>Never boil it</aside>", "Never boil it"),
        ("<section id=cookies><h2>Cookies</h2><p>Set with care</p></section>", "## Cookies\n\nSet with care"),
        ("<ul><li>Ask <span class='author nav'>the grower</span> first</ul>", "- Ask the grower first"),
    ],
)
def test_structure_is_kept(html, markdown):
    assert f"\n\n{markdown}\n\n" in read(html)


def test_a_thread_inside_noscript_is_read():
    assert "Green tea" in to_markdown(turbohtml.parse(f"<body><div id=app></div><noscript>{PROSE}"), "")


def test_a_page_of_nothing_but_navigation_is_still_shown():
    assert to_markdown(turbohtml.parse("<nav>Index</nav>"), "") == "Index"


def test_a_table_cannot_ask_for_millions_of_cells():
    assert len(read("<table>" + "<tr><td colspan=1000 rowspan=60000>a" * 200 + "</table>")) < 50_000


def test_only_the_tables_around_other_tables_are_undone():
    inner = "<table><tr><th>Tea<th>Heat<tr><td>Sencha<td>70</table>"
    html = f"<table><tr><td>Left<td><table><tr><td>Above{inner}<td>Beside</table></table>"
    assert to_markdown(turbohtml.parse(html * 3_000), "", whole=True) == "\n\n".join(
        ["Left", "Above", "| Tea | Heat |\n| --- | --- |\n| Sencha | 70 |", "Beside"] * 3_000
    )
