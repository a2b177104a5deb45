"""What must hold for every URL. Names resolve through a stub, and no socket is opened."""

import ipaddress
import random
import string
from contextlib import suppress

import httpx
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from telem_web.errors import Blocked
from telem_web.fetch import screening

pytestmark = [pytest.mark.hermes, pytest.mark.usefixtures("user")]

shared_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)

RANDOM_PART = st.integers().map(
    lambda seed: "".join(random.Random(seed).choices(string.ascii_letters + string.digits, k=32))
)
PLACES = ["/{}", "/a/{}.json", "/ü/x-{}", "/?q={}", "/?q=my+{}&n=1", "/?q=my%20{}", "/#{}", "/#/route/{}"]
ORIGINS = st.sampled_from(["https://example.org", "HTTP://Example.org:8080", "example.org", "//köln.example"])
PRIVATE = st.sampled_from(["10.0.0.0/8", "127.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10"])


@st.composite
def disguised(draw, text):
    """The text with any of its characters percent-encoded, up to three times over."""
    for _ in range(draw(st.integers(0, 3))):
        hidden = draw(st.sets(st.integers(0, len(text) - 1), max_size=8))
        text = "".join(f"%{ord(c):02x}" if place in hidden else c for place, c in enumerate(text))
    return text


def refusal(url):
    with pytest.raises(Blocked) as refused:
        screening.clean(url)
    return str(refused.value)


@shared_fixtures
@given(
    st.data(), ORIGINS, st.sampled_from(PLACES), st.sampled_from(["tlm_", "sk-", "ghp_", "hf_"]), RANDOM_PART
)
def test_a_key_is_refused_wherever_and_however_it_is_written(data, origin, place, prefix, key):
    reason = refusal(origin + place.format(data.draw(disguised(prefix + key))))
    assert "shaped like" in reason
    assert key[:8] not in reason


@shared_fixtures
@given(
    st.data(),
    ORIGINS,
    st.sampled_from(["/?", "/?a=1&", "/p;", "/#"]),
    st.sampled_from(["token", "API_KEY", "access-token", "Password", "X-Amz-Signature"]),
    RANDOM_PART,
)
def test_a_credential_parameter_is_refused_however_it_is_written(data, origin, before, name, value):
    reason = refusal(origin + before + data.draw(disguised(f"{name}={value}")))
    assert "credential" in reason
    assert value[:8] not in reason


@shared_fixtures
@given(
    st.lists(
        st.sampled_from(["sk", "learn", "token", "api", "key", "hf", "2026", "Secret", "v2"]), min_size=1
    )
)
def test_a_slug_of_words_passes_unchanged(words):
    url = f"https://example.org/{'-'.join(words)}?q={'+'.join(words)}"
    assert screening.clean(url) == url


PIECES = [
    "https://",
    "http:",
    "//",
    "example.org",
    "ü",
    "xn--",
    "[::1]",
    ":80",
    "%",
    "%40",
    "#/",
    "[a](",
    ")",
]


@settings(shared_fixtures, max_examples=1_000)
@given(
    st.lists(st.sampled_from([*PIECES, *"@:/\\?#.[] \t<'"]) | st.text(max_size=2), max_size=8).map("".join)
)
def test_any_text_is_refused_or_becomes_a_plain_web_address(text):
    with suppress(Blocked):
        url = httpx.URL(screening.clean(text))
        assert (url.scheme in ("http", "https"), bool(url.raw_host), url.userinfo) == (True, True, b"")
        assert screening.parse(str(url)).raw_host == url.raw_host


@shared_fixtures
@given(PRIVATE.flatmap(lambda network: st.ip_addresses(network=network)), st.integers(0, 4))
def test_a_private_address_is_never_dialled_however_it_is_spelled(user, names, dialled, address, spelling):
    names["inner.example"] = str(address)
    mapped = ipaddress.ip_address(f"::ffff:{address}")
    host = [str(address), str(int(address)), hex(int(address)), f"[{mapped}]", "inner.example"][spelling]
    assert "Refused: " in user.fetch(f"http://{host}/")
    assert not dialled
