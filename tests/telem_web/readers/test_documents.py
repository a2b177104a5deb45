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


def test_an_archive_or_a_torn_document_names_the_remedy(read):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("a.txt", "Tea")
    for body in (archive.getvalue(), (SAMPLES / "tea.docx").read_bytes()[:900]):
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
