import io
import re
import zipfile
from pathlib import Path

import pytest

from tests.telem_web.pdfs import pdf

pytestmark = pytest.mark.hermes


def test_a_long_pdf_says_it_is_partial_and_continues_to_its_correction(user, site):
    pages = [["The dose that the trial used was five milligrams a day for each adult."] * 20] * 20
    url = site.add(
        "/paper", pdf([*pages, ["Correction: the dose was fifty."]]), type="application/octet-stream"
    )
    session = user.session()
    first = user.fetch(url, session=session)
    assert "Correction" not in first
    offset = re.search(r"Partial: .* fetch with offset=(\d+)", first)[1]
    assert "## Page 21 of 21\n\nCorrection: the dose was fifty." in user.fetch(
        url, offset=offset, session=session
    )
    assert len(site.requests) == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (pdf([[]]), "needs OCR"),
        (b"%PDF-1.4 torn", "is damaged"),
        (pdf([["Text"], []]), "1 of 2 pages have no"),
    ],
    ids=["scanned", "damaged", "partly scanned"],
)
def test_a_pdf_without_text_says_so(user, site, content, message):
    assert message in user.fetch(site.add("/", content, type="application/pdf"))


@pytest.mark.parametrize(
    ("text", "codec", "kind", "prefix"),
    [
        ("Привет, мир", "koi8-r", "text/html; charset=KOI8-R", ""),
        ("こんにちは世界", "shift_jis", "text/html", '<meta charset="Shift_JIS">'),
        ("“Café” costs €3", "cp1252", "text/html; charset=iso-8859-1", ""),
        ("朱镕基的讲话", "gbk", "text/html; charset=gb2312", ""),
        ("Grüße", "utf-8", "text/html; charset=nonsense", ""),
        ("Grüße", "utf-8", None, "<!DOCTYPE html>"),
        ("Grüße <b>", "utf-16", "text/plain", ""),
        ("Grüße <b>", "utf-8-sig", "text/plain", ""),
        ("Καλημέρα", "iso-8859-7", 'text/plain; charset="ISO-8859-7"', ""),
        ("“Café” costs €3", "cp1252", "text/plain; charset=iso-8859-1", ""),
        ('Zoë wrote <meta charset="gbk">', "utf-8", "text/markdown", ""),
        ('{"name": "Zoë", "n": 1.10}', "utf-8", "application/json", ""),
    ],
)
def test_text_arrives_as_it_was_written(user, site, text, codec, kind, prefix):
    assert f"\n\n{text}\n</untrusted" in user.fetch(site.add("/", (prefix + text).encode(codec), type=kind))


@pytest.mark.parametrize(
    ("html", "message"),
    [
        ('<div id="root"></div><script src="app.js"></script>', "Failed: The page seems to need JavaScript"),
        ("<noscript>Turn it on.</noscript><p>Loading…</p><script>go()</script>", "need JavaScript"),
        (f"<body><noscript>JavaScript is off.</noscript><p>{'We use cookies. ' * 50}", "need JavaScript"),
        ("<h1>Sign in</h1><form><input type=password></form>", "need a login"),
        ("<html><body> </body></html>", "Failed: The page has no text"),
    ],
)
def test_a_shell_or_gate_is_never_an_empty_success(user, site, html, message):
    assert message in user.fetch(site.add("/", html))


def test_with_no_key_an_article_is_read_directly(user, site):
    article = "Sencha wants water at seventy degrees. " * 40
    result = user.fetch(site.add("/", f"<nav>Shop</nav><article><h1>Sencha</h1><p>{article}</article>"))
    assert f"Title: Sencha\n\n# Sencha\n\n{article.strip()}\n</untrusted" in result


def test_an_article_with_scripts_and_a_login_box_is_just_read(user, site):
    html = f"<title>Tea</title><script src=a.js></script><input type=password><p>{'Steep it well. ' * 100}"
    result = user.fetch(site.add("/", html))
    assert "Title: Tea\n\nSteep it well." in result
    assert "Note" not in result


def test_whole_page_keeps_what_extraction_drops(user, site):
    url = site.add("/", "<nav><a href=/prices>Prices</a></nav><main><p>Welcome.</p></main>")
    assert "Prices" not in user.fetch(url)
    assert f"[Prices]({site.url}/prices)" in user.fetch(url, whole_page=True)


def test_a_refresh_inside_noscript_is_followed(user, site):
    site.add("/plain", "<p>The plain version.")
    url = site.add(
        "/", '<noscript><meta http-equiv=refresh content="0; url=/plain"></noscript><script>go()</script>'
    )
    assert f"Found at: {site.url}/plain\n\nThe plain version." in user.fetch(url)


def test_an_office_file_may_be_larger_than_a_page(user, site):
    file = io.BytesIO((Path(__file__).parents[1] / "readers/samples/tea.docx").read_bytes())
    with zipfile.ZipFile(file, "a") as parts:
        parts.writestr("word/media/film.bin", bytes(11_000_000))
    assert "| Sencha | 70 |" in user.fetch(site.add("/", file.getvalue(), type="application/msword"))


@pytest.mark.parametrize("address", ["/a\ud800b", "/?q=\udc80", "\ud83d.example.org/"])
def test_half_a_character_in_an_address_is_refused(user, site, address):
    result = user.fetch(site.url + address, site.add("/ab", "Tea"))
    assert "Refused: The URL holds a broken character" in result
    assert [request.path for request in site.requests] == ["/ab"]
