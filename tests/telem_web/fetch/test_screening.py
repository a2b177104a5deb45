import pytest

from telem_web.fetch import screening
from telem_web.hermes import safety
from tests.telem_web.servers import KEY, OTHER_KEY

pytestmark = pytest.mark.hermes


@pytest.mark.parametrize(
    ("given", "url"),
    [
        ("example.org/a", "https://example.org/a"),
        ("example.org:8080/a#top", "https://example.org:8080/a"),
        ("//example.org/#/route", "https://example.org/#/route"),
        ("<HTTP://Example.org/a b>", "http://example.org/a%20b"),
        ("[Tea](https://example.org/Tea_(drink))", "https://example.org/Tea_(drink)"),
        ("köln.de/Köln", "https://xn--kln-sna.de/K%C3%B6ln"),
    ],
)
def test_addresses_as_people_write_them(user, given, url):
    assert screening.clean(given) == url


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        (f"https://example.org/{OTHER_KEY.replace('_', '%5f')}", "shaped like"),
        ("https://someone:hunter2@example.org/", "username or password"),
        ("https://hunter2@example.org/", "username or password"),
        ("file:///etc/hostname", "not a web address"),
        ("how to brew tea", "not a web address"),
        ("https://[broken", "not a web address"),
        ("https://example.org:99999/", "not a web address"),
        ("https://example.org/" + "a" * 9_000, "shorter"),
        ("http://localhost/", "security.allow_private_urls"),
        ("http://2130706433/", "private or loopback"),
        ("http://[::ffff:127.0.0.1]/", "private or loopback"),
        ("https://intranet.example/", "private or loopback"),
        ("https://cloud.example/", "cloud metadata"),
        ("https://missing.example/", "does not resolve"),
    ],
    ids=lambda value: value[:30],
)
@pytest.mark.parametrize("key", ["", KEY])
def test_refusals_come_before_any_request(user, names, dialled, key, url, reason):
    user.setenv("TELEM_API_KEY", key)
    names |= {"intranet.example": "10.0.0.7", "cloud.example": "169.254.169.254"}
    result = user.fetch(url)
    assert "Refused: " in result
    assert reason in result
    assert "hunter2" not in result
    assert OTHER_KEY[4:] not in result
    assert not dialled


def test_a_token_parameter_is_refused_alone_without_hermes_helper(user, site, monkeypatch):
    monkeypatch.delattr("tools.url_safety.sensitive_query_param_name")
    url = site.add("/", "A page about tokens.")
    result = user.fetch(f"{url}?token=abc", f"{url}?q=token")
    assert "abc" not in result
    assert "A page about tokens." in result
    assert [request.path for request in site.requests] == ["/?q=token"]


@pytest.mark.parametrize(
    "helper",
    ["agent.redact._PREFIX_RE", "tools.url_safety.is_safe_url", "tools.url_safety.normalize_url_for_request"],
)
def test_nothing_is_fetched_when_a_check_cannot_run(user, site, monkeypatch, helper):
    monkeypatch.delattr(helper)
    result = user.fetch(site.add("/", "Text."))
    assert "safety checks cannot run" in result
    assert helper.rpartition(".")[2] in result
    assert not site.requests


def test_a_name_that_turns_private_after_the_check_is_not_dialled(user, names, dialled):
    names["example.org"] = ["93.184.215.14", "10.0.0.7"]
    assert "private or loopback" in user.fetch("https://example.org/")
    assert not dialled


def test_the_checked_address_is_the_one_dialled(user, names, dialled):
    user.fetch("https://example.org/")
    assert dialled == ["93.184.215.14"]


def test_allowing_private_addresses_never_allows_metadata(user, names, dialled):
    user.configure(security={"allow_private_urls": True})
    names["cloud.example"] = "169.254.169.254"
    assert "cloud metadata" in user.fetch("http://cloud.example/")
    assert not dialled


def test_a_fake_ip_proxy_can_be_declared(user, names, dialled):
    names |= {"example.org": "198.18.0.5", "intranet.example": "10.0.0.7", "cloud.example": "169.254.169.254"}
    if not safety.knows_fake_ip_ranges():
        assert "security.allow_private_urls" in user.fetch("example.org")
        return
    assert "security.fake_ip_ranges" in user.fetch("example.org")
    user.configure(security={"fake_ip_ranges": ["198.18.0.0/15"]})
    result = user.fetch("example.org", "intranet.example", "cloud.example")
    assert "intranet.example is a private or loopback" in result
    assert "cloud.example is a cloud metadata" in result
    assert dialled == ["198.18.0.5"]


@pytest.mark.parametrize(
    "url",
    ["https://docs.example.org./", "https://köln.de/", "https://xn--mnchen-3ya.de/", "https://a.b.example/"],
)
@pytest.mark.parametrize("key", ["", KEY])
def test_the_website_blocklist_is_honoured(user, dialled, key, url):
    user.setenv("TELEM_API_KEY", key)
    domains = ["example.org", "xn--kln-sna.de", "münchen.de", "*.b.example"]
    user.configure(security={"website_blocklist": {"enabled": True, "domains": domains}})
    assert "website blocklist" in user.fetch(url)
    assert not dialled


def test_a_broken_blocklist_blocks(user, dialled):
    user.configure(security={"website_blocklist": {"enabled": True, "domains": "example.org"}})
    assert "blocklist is invalid" in user.fetch("https://example.org/")


def test_every_redirect_is_checked(user, site, names, monkeypatch):
    names["inner.example"] = names["blocked.example"] = "127.0.0.1"
    user.configure(
        security={
            "allow_private_urls": True,
            "website_blocklist": {"enabled": True, "domains": ["blocked.example"]},
        }
    )
    # Every server here is on loopback, so Hermes' verdict on one name is staged.
    monkeypatch.setattr("tools.url_safety.is_safe_url", lambda url: "inner" not in url)
    inner, blocked = (f"http://{name}.example:{site.server_port}/reached" for name in ("inner", "blocked"))
    result = user.fetch(
        site.redirect("/a", site.redirect("/b", inner)),
        site.redirect("/c", blocked),
        site.redirect("/d", "file:///etc/hostname"),
        site.add("/e", f'<meta http-equiv="refresh" content="0; url={inner}">'),
    )
    assert result.count("Refused: A redirect was not followed") == 4
    assert "/reached" not in [request.path for request in site.requests]
