import json
import subprocess
import sys

import pytest

from telem_web import cache, sessions
from telem_web.search import report
from tests.telem_web.servers import KEY, row

pytestmark = pytest.mark.hermes


@pytest.fixture
def verbose(telem):
    telem.results = {"exa": [row("https://example.org/", full_content={"content": "word " * 50_000})]}


@pytest.mark.parametrize(
    ("context_length", "calls", "limit"),
    [(1_000_000, 1, 90_000), (64_000, 1, 38_400), (64_000, 4, 19_200), (8_000, 1, 8_000)],
)
def test_a_result_fills_but_never_exceeds_what_hermes_keeps_inline(
    user, verbose, context_length, calls, limit
):
    session = user.session(context_length)
    sessions.on_response(session_id=session, assistant_tool_call_count=calls)
    assert limit - 1_000 < len(user.search("tea", session=session)) < limit


def test_an_unknown_model_gets_the_smallest_limit(user, verbose):
    assert 7_000 < len(user.search("tea", session="never seen")) < 8_000


def test_after_a_switch_of_model_its_own_window_counts(user, verbose):
    session = user.session(1_000_000)
    address = "http://127.0.0.1:9/v1"
    user.configure(
        custom_providers=[
            {"name": "own", "base_url": address, "models": {"small": {"context_length": 32_000}}}
        ]
    )
    sessions.on_request(session_id=session, model="small", provider="custom", base_url=address)
    assert 18_000 < len(user.search("tea", session=session)) < 19_200


def test_a_fault_of_ours_is_an_error_that_quotes_nothing(user, telem, monkeypatch):
    monkeypatch.setattr(report, "write", lambda *_: {}[KEY])
    assert json.loads(user.search("tea")) == {"error": "Unexpected KeyError. `hermes logs` has the details."}


def test_loading_the_plugin_imports_nothing_heavy():
    code = "import sys, telem_web; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split()
    assert "telem_web.tools" in loaded
    assert not {"httpx", "pydantic", "telem", "turbohtml", "pypdfium2", "ddgs"} & set(loaded)


def test_the_cache_is_bounded_short_lived_and_per_profile(user, monkeypatch):
    copies = cache.Cache(capacity=10)
    copies.put("old", 1, size=6)
    copies.put("new", 2, size=6)
    assert (copies.get("old"), copies.get("new")) == (None, 2)
    with monkeypatch.context() as other:
        other.setenv("HERMES_HOME", str(user.project))
        assert copies.get("new") is None
    monkeypatch.setattr(cache, "LIFETIME_SECONDS", 0)
    assert copies.get("new") is None
