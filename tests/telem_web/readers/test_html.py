import pytest

PROSE = "<p>Green tea wants water well below the boil, a warm pot, and no more than two minutes.</p>" * 8


def test_the_site_around_the_page_is_dropped(article):
    heading, *paragraphs = article("").split("\n\n")
    assert heading == "# Brewing"
    assert [paragraph.split()[1] for paragraph in paragraphs] == ["tea"] * 16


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
        ("<p>101<sub>2</sub> is 10<span style='vertical-align: super'>0.7</span>.", "101~2~ is 10^0.7^."),
        ("<p>Press <img src=k.png alt=Enter> twice.", "Press Enter twice."),
        ("<blockquote><p>Tea is wisdom.<footer>Lu Yu</footer></blockquote>", "> Tea is wisdom.\n>\n> Lu Yu"),
        ("<aside class=warning>Never boil it</aside>", "Never boil it"),
        ("<section id=cookies><h2>Cookies</h2><p>Set with care</p></section>", "## Cookies\n\nSet with care"),
        ("<ul><li>Ask <span class='author nav'>the grower</span> first</ul>", "- Ask the grower first"),
    ],
)
def test_structure_is_kept(article, html, markdown):
    assert f"\n\n{markdown}\n\n" in article(html)


def test_a_thread_inside_noscript_is_read(read):
    assert "Green tea" in read(f"<body><div id=app></div><noscript>{PROSE}").text


def test_a_page_of_nothing_but_navigation_is_still_shown(read):
    assert read("<nav>Index</nav>").text == "Index"


def test_a_table_cannot_ask_for_millions_of_cells(article):
    assert len(article("<table>" + "<tr><td colspan=1000 rowspan=60000>a" * 200 + "</table>")) < 50_000


def test_only_the_tables_around_other_tables_are_undone(read):
    inner = "<table><tr><th>Tea<th>Heat<tr><td>Sencha<td>70</table>"
    html = f"<table><tr><td>Left<td><table><tr><td>Above{inner}<td>Beside</table></table>"
    assert read(html * 3_000, whole=True).text == "\n\n".join(
        ["Left", "Above", "| Tea | Heat |\n| --- | --- |\n| Sencha | 70 |", "Beside"] * 3_000
    )


@pytest.mark.parametrize(
    "html",
    [
        "<div role=tabpanel>On Linux</div><div role=tabpanel hidden>Run brew</div>",
        "<div role=tabpanel aria-hidden=true style='display:none' class='tab hidden'>Run brew</div>",
        "<div class='tab-pane fade'>Run brew</div>",
        "<button aria-expanded=false aria-controls=a1>How?</button><div id=a1 hidden>Run brew</div>",
        "<div hidden=until-found>Run brew</div>",
        "<details><summary>How?</summary>Run brew</details>",
        "<tea-tip><template shadowrootmode=open><p>Run brew</p></template></tea-tip>",
        "<h3>On a Mac</h3><p style='display:none'>Run brew</p>",
        "<p>And on a Mac?</p><p style='display:none'>Run brew</p>",
    ],
)
def test_what_a_reader_can_reveal_is_kept(article, html):
    assert "Run brew" in article(html)


@pytest.mark.parametrize(
    "html", ["<div hidden>Out of stock</div>", "<p style='display: none'>Out of stock</p>"]
)
def test_a_message_that_the_page_does_not_show_is_left_out(article, html):
    assert "Out of stock" not in article(html)


def test_streamed_content_takes_the_place_of_its_fallback(article):
    boundary = '<!--$?--><template id="B:0"></template><!--$--><p>Loading</p><!--/$--><p>Wait</p><!--/$-->'
    streamed = (
        '<div hidden id="S:0"><p>Steep it twice.</p><template id="P:1"></template></div>'
        '<div hidden id="S:1"><p>Then pour.</p></div><script>$RC("B:0","S:0")</script>'
    )
    text = article(boundary, end=streamed)
    assert "minutes.\n\nSteep it twice.\n\nThen pour.\n\nBlack tea" in text


def test_a_refresh_for_readers_without_scripts_counts_only_on_an_empty_page(read):
    refresh = '<noscript><meta http-equiv="refresh" content="0;URL=/plain"></noscript><script>go()</script>'
    assert read(refresh).redirect == read(f"<body>{refresh}").redirect == "https://example.org/plain"
    assert read(refresh + PROSE).redirect == ""


@pytest.mark.parametrize(
    "sentence",
    [
        "绿茶第{}号需要低于沸点的水，并且只能泡两分钟。",
        "Зелёный чай номер {} заваривают водой ниже точки кипения.",
        "يحتاج الشاي الأخضر رقم {} إلى ماء دون درجة الغليان.",
    ],
)
def test_selection_works_in_other_scripts(read, sentence):
    paragraphs = [sentence.format(n) * 2 for n in range(6)]
    links = "".join(f"<li><a href=/{n}>{sentence[:4]} {n}</a>" for n in range(12))
    html = f"<meta charset=utf-8><ul class=menu>{links}</ul><div class=a><p>{'<p>'.join(paragraphs)}</div>"
    assert read(html).text.split("\n\n") == paragraphs
