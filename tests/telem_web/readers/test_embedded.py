import json

import pytest

FIRST = "Sencha wants water at seventy degrees, a warm pot, and a steeping of one minute at the most."
SECOND = "Gyokuro is grown in the shade, and wants water that is cooler still, at about fifty degrees."
BODY = f"{FIRST}\n\n{SECOND}"


def json_ld(data):
    return f'<script type="application/ld+json">{json.dumps(data)}</script>'


def next_data(post):
    wording = {"_nextI18Next": {"content": "Accept our cookies to go on. " * 9}}
    data = json.dumps({"props": {"pageProps": {"post": post} | wording}}).replace("</", "<\\/")
    return f'<script id="__NEXT_DATA__" type="application/json">{data}</script>'


def rich_text(kind, children, leaf):
    def paragraph(text):
        return {kind: "paragraph", children: [{kind: "text", leaf: part} for part in (text[:9], text[9:])]}

    return {kind: "document", children: [paragraph(FIRST), paragraph(SECOND)]}


@pytest.mark.parametrize(
    "script",
    [
        json_ld({"@type": "NewsArticle", "headline": "Tea", "articleBody": BODY}),
        json_ld({"@graph": [{"@type": "WebSite"}, {"headline": "Tea", "articleBody": BODY}]}).replace(
            "\\n", "\n"
        ),
        json_ld({"@type": "JobPosting", "title": "Tea", "description": f"&lt;p&gt;{FIRST}&lt;p&gt;{SECOND}"}),
        next_data({"title": "Tea", "contentHtml": f"<p>{FIRST}</p><p>{SECOND}</p>"}),
        next_data({"title": "Tea", "body": [FIRST, SECOND]}),
        next_data(
            {"title": "Tea", "content_elements": [{"type": "text", "content": t} for t in (FIRST, SECOND)]}
        ),
        next_data({"title": "Tea", "body": rich_text("nodeType", "content", "value")}),
        next_data({"title": "Tea", "content": rich_text("type", "children", "text")}),
        next_data({"title": "Tea", "body": BODY}) + json_ld({"headline": "Tea", "articleBody": BODY}),
        f"<script>window.__INITIAL_STATE__ = {json.dumps({'title': 'Tea', 'text': BODY})}; start()</script>",
    ],
    ids=range(10),
)
def test_an_article_that_is_only_data_is_read(read, script):
    reading = read(f'<div id="app"></div>{script}<script src="app.js"></script>')
    assert (reading.text, reading.needs) == (f"## Tea\n\n{BODY}", "")
    assert "embedded data" in reading.notes[0]


def test_a_declared_article_is_added_only_if_the_page_lacks_it(article):
    script = json_ld({"articleBody": BODY})
    assert article("", end=script).endswith(BODY)
    assert article(f"<p>{FIRST}<p>{SECOND}", end=script).count(FIRST) == 1


def test_an_apps_own_wording_is_no_article(read):
    reading = read(
        f'{next_data({})}<script type="application/json">{"[" * 9_000}</script><script src=a.js></script>'
    )
    assert (reading.text, reading.needs) == ("", "JavaScript")
