import io
import zipfile
from pathlib import Path

import pytest

from telem_web.errors import Failure

SAMPLES = Path(__file__).parent / "samples"

RSS = """<?xml version="1.0" encoding="ISO-8859-1"?><!-- A feed -->
<rss version="2.0"><channel><title>Thé news</title><description>All about tea</description>
<item><title>Harvest &amp; prices</title><link>https://example.org/1</link>
<pubDate>Mon, 03 Mar 2025 09:00:00 GMT</pubDate><enclosure url="https://example.org/1.mp3" type="audio/mpeg"/>
<description><![CDATA[<p>Up 10<sup>3</sup>, says <a href="/farm">the farm</a>.</p>]]></description></item>
</channel></rss>"""
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><title>Releases</title><entry><title>Vec&lt;T&gt;</title>
<link href="/v2"/><updated>2025-03-03T09:00:00Z</updated><author><name>Ada</name></author>
<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><ul><li>Faster</li></ul></div></content></entry></feed>"""


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("tea.docx", ["# Brewing", "Use 10^3^ leaves.", "| Sencha | 70 |"]),
        ("tea.xlsx", ["Prices", "| Sencha | 12.5 | 2025-03-01 |", "Stock", "| Gyokuro | 10^3^ |"]),
        ("tea.pptx", ["Brewing", "Warm the H~2~O", "Say this slowly"]),
    ],
)
def test_office_files_are_read_whatever_their_type_is_said_to_be(read, name, parts):
    text = read((SAMPLES / name).read_bytes(), "application/octet-stream").text
    assert [part for part in parts if part not in text] == []


def zipped(parts):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        for name, text in parts.items():
            files.writestr(name, text)
    return archive.getvalue()


def open_document(raised, lowered):
    def style(name, position):
        properties = f'<style:text-properties style:text-position="{position}"/>'
        return f'<style:style style:name="{name}">{properties}</style:style>'

    def part(name, styles, automatic, text=""):
        space = 'xmlns:{0}="urn:oasis:names:tc:opendocument:xmlns:{0}:1.0"'.format
        return f"""<office:document-{name} {space("office")} {space("style")} {space("text")}>
        <office:styles>{styles}</office:styles><office:automatic-styles>{automatic}</office:automatic-styles>
        <office:body><office:text><text:p>{text}</text:p></office:text></office:body></office:document-{name}>"""

    span = '<text:span text:style-name="{}">{}</text:span>'.format
    text = f"{span('T2', 'Use')} 10{span('T1', span('T2', 3))} leaves in H{span('Low', 2)}O."
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.text",
            "styles.xml": part("styles", style("Low", lowered), style("T2", raised)),
            "content.xml": part("content", "", style("T1", raised) + style("T2", "0% 100%"), text),
        }
    )


EPUB = {
    "mimetype": "application/epub+zip",
    "META-INF/container.xml": '<container><rootfiles><rootfile full-path="a.opf"/></rootfiles></container>',
    "a.opf": '<package><manifest><item id="a" href="a.xhtml" media-type="application/xhtml+xml"/></manifest>'
    '<spine><itemref idref="a"/></spine></package>',
    "a.xhtml": '<html><body><p>Use<sup/> 10<sup id="x">3</sup> leaves in H<sub>2</sub>O.</p></body></html>',
}


@pytest.mark.parametrize(
    "body",
    [
        pytest.param(open_document("super 58%", "sub 58%"), id="odt"),
        pytest.param(open_document("33% 58%", "-8% 58%"), id="odt with percentages"),
        pytest.param(zipped(EPUB), id="epub"),
        pytest.param(rb"{\rtf1 Use 10{\super 3} leaves in H{\sub 2}O.}", id="rtf with groups"),
        pytest.param(
            rb"{\rtf1 Use 10\super\'33\nosupersub  leaves in H\sub\u50?\plain O.}", id="rtf without"
        ),
    ],
)
def test_superscripts_and_subscripts_are_kept_in_the_other_office_formats(read, body):
    assert read(body, "application/octet-stream").text == "Use 10^3^ leaves in H~2~O."


def test_a_raised_footnote_mark_leaves_its_note_alone(read):
    body = rb"{\rtf1 Tea{\super\chftn{\footnote\pard\plain{\super\chftn} A note.}} is hot.}"
    assert read(body, "application/rtf").text == "Tea[^1] is hot.\n\n[^1]: A note."


def test_an_old_binary_file_says_that_it_loses_superscripts(read, monkeypatch):
    monkeypatch.setattr("anydoc.to_markdown_bytes", lambda body: "Use 103 leaves.")
    assert "10³ reads as 103" in read(b"\xd0\xcf\x11\xe0", "application/msword").notes[0]


def test_an_archive_or_a_torn_document_names_the_remedy(read):
    for body in (zipped({"a.txt": "Tea"}), (SAMPLES / "tea.docx").read_bytes()[:900]):
        with pytest.raises(Failure, match=r"Download it|another copy"):
            read(body, "application/zip")


@pytest.mark.parametrize("kind", ["application/rss+xml", "text/xml", "text/html"])
def test_an_rss_feed_becomes_a_list_of_entries(read, kind):
    reading = read(RSS.encode("latin-1"), kind)
    assert (reading.title, reading.notes) == ("Thé news", [])
    assert reading.text.split("\n\n") == [
        "All about tea",
        "## [Harvest & prices](https://example.org/1)",
        "Mon, 03 Mar 2025 09:00:00 GMT",
        "Up 10^3^, says [the farm](https://example.org/farm).",
        "Attachment: https://example.org/1.mp3",
    ]


@pytest.mark.parametrize("codec", ["utf-8", "utf-16"])
def test_an_atom_feed_becomes_a_list_of_entries(read, codec):
    text = read(f'<?xml version="1.0" encoding="{codec}"?>{ATOM}'.encode(codec), "application/atom+xml").text
    assert text == "## [Vec<T>](https://example.org/v2)\n\n2025-03-03T09:00:00Z, Ada\n\n- Faster"


def test_a_damaged_feed_says_so_and_whole_page_gives_its_source(read):
    assert "not well-formed" in read(ATOM[:-7], "text/xml").notes[0]
    assert read(ATOM, "text/xml", whole=True).text == ATOM
