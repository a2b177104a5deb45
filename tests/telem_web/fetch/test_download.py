import gzip
import itertools
import threading
import time

import pytest

from tests.telem_web.servers import Response

pytestmark = pytest.mark.hermes


def test_pages_are_read_at_once_and_fail_alone(user, site):
    together = threading.Barrier(5, timeout=20)
    urls = [site.add(f"/{n}", lambda request: Response(f"Arrived {together.wait()}.")) for n in range(5)]
    result = user.fetch(*urls, site.url + "/missing")
    assert result.count("Arrived") == 5
    assert "Failed: HTTP 404 Not Found" in result
    assert not result.startswith("Error")


def test_connections_are_reused(user, site):
    url = site.add("/", "Text.")
    user.fetch(url)
    user.fetch(url)
    assert len({request.client_port for request in site.requests}) == 1


def test_a_cookie_lasts_through_redirects_and_no_longer(user, site):
    def gate(request):
        if request.headers["Cookie"]:
            return Response("Inside.")
        return Response("", 302, headers={"Location": "/", "Set-Cookie": "seen=1"})

    url = site.add("/", gate)
    assert "Inside." in user.fetch(url)
    user.fetch(url)
    assert [request.headers["Cookie"] for request in site.requests] == [None, "seen=1", None, "seen=1"]


def test_a_redirect_to_a_signed_address_is_followed_but_not_repeated(user, site):
    site.add("/file", '<p>The file. <a href="">Again</a>')
    result = user.fetch(site.redirect("/", "/file?signature=abc123"))
    assert f"Found at: {site.url}/file\n" in result
    assert "abc123" not in result


def test_a_meta_refresh_is_followed(user, site):
    site.add("/new", "Moved here.")
    assert "Moved here." in user.fetch(site.add("/", "<meta http-equiv=Refresh content='0;URL=new'>"))


def test_redirects_end(user, site):
    assert "more than 10 times" in user.fetch(site.redirect("/", "/"))
    assert len(site.requests) == 11


def test_a_busy_site_is_asked_again(user, site):
    answers = iter([Response("", 429, headers={"Retry-After": 0}), Response("At last.")])
    assert "At last." in user.fetch(site.add("/", lambda request: next(answers)))


def test_compressed_pages_are_read(user, site):
    assert "Packed." in user.fetch(
        site.add("/", gzip.compress(b"Packed."), headers={"Content-Encoding": "gzip"})
    )


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (Response(gzip.compress(bytes(11_000_000)), headers={"Content-Encoding": "gzip"}), "too large"),
        (Response(itertools.repeat(b"x" * 65_536, 200)), "too large"),
        (Response(iter([b"x"]), headers={"Content-Length": 10**9}), "too large"),
        (Response(iter([b"Half"]), headers={"Content-Length": 100}), "download failed"),
        (Response(gzip.compress(b"Text " * 99)[:-9], headers={"Content-Encoding": "gzip"}), "incomplete"),
        (Response(b"Not gzip", headers={"Content-Encoding": "gzip"}), "download failed"),
        (Response(b"x", headers={"Content-Encoding": "br"}), "not offered"),
        (Response(b"\x89PNG", type="image/png"), "image/png, not text"),
        (Response(b"PK\x03\x04\0\0", type="application/zip"), "not a readable document"),
        (Response(b"\x7fELF\0\0", type="application/x-elf"), "not a page, a document or text"),
        (Response("", 401), "needs a login"),
        (Response("", 503, headers={"cf-mitigated": "challenge"}), "needs JavaScript"),
        (Response("", type="text/plain"), "is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_says_why(user, site, response, message):
    result = user.fetch(site.add("/", lambda request: response))
    assert result.startswith("Error")
    assert message in result


def test_a_dripping_page_meets_the_deadline(user, site):
    def drip():
        while not site.closing.is_set():
            time.sleep(0.02)
            yield b"x"

    user.set(timeout_seconds=0.3)
    assert "within 0.3 s" in user.fetch(site.add("/", drip()))
