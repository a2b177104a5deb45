"""Pages that need JavaScript, in a real Chromium."""

import shutil
import socket
import subprocess

import psutil
import pytest

from telem_web import sessions
from tests.support.hermes import wait_for
from tests.telem_web.servers import Response, Site

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
ARTICLE = "Sencha wants water at seventy degrees. " * 10

pytestmark = [pytest.mark.hermes, pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")]


def app(script):
    return f"<div id=app></div><script type=module>{script}</script>"


SHOW = f"app.innerHTML = '<h1>Sencha</h1><p>{ARTICLE}'"


@pytest.fixture
def browser(user, site, tmp_path, monkeypatch):
    """A profile with Hermes' local browser. Hermes 0.19.0 counts it as set up once it finds the CLI."""
    (tmp_path / "agent-browser").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    user.setenv("AGENT_BROWSER_EXECUTABLE_PATH", CHROMIUM)
    user.configure(agent={})
    user.set(timeout_seconds=90)


def test_a_page_is_rendered_with_every_request_screened(user, site, browser, names):
    names["blocked.example"] = "127.0.0.1"
    blocklist = {"enabled": True, "domains": ["blocked.example"]}
    user.configure(security={"allow_private_urls": True, "website_blocklist": blocklist})

    def api(request):
        return Response({"text": ARTICLE + request.body["tea"] + request.headers["Cookie"]})

    site.add("/api", api)
    with Site() as forbidden:
        blocked = forbidden.url.replace("127.0.0.1", "blocked.example")
        web_socket = forbidden.url.replace("http", "ws")
        site.redirect("/bounce", blocked)
        script = f"""
            alert('Hello');
            new WebSocket('{web_socket}');
            new Worker(URL.createObjectURL(new Blob(["new WebSocket('{web_socket}')"])));
            document.body.insertAdjacentHTML('beforeend', '<iframe src={blocked}></iframe>');
            await Promise.allSettled([fetch('{blocked}'), fetch('/bounce')]);
            const answer = await fetch('/api', {{method: 'POST', body: '{{"tea": "Green "}}'}});
            app.attachShadow({{mode: 'closed'}}).innerHTML = '<p>' + (await answer.json()).text"""
        result = user.fetch(site.add("/", app(script), headers={"Set-Cookie": "a=1"}))
    assert "rendered in Hermes' browser.\nNote: Some of its requests failed or were refused" in result
    assert f"\n\n{ARTICLE}Green a=1\n" in result
    assert "/bounce" in [request.path for request in site.requests]
    assert forbidden.requests == []
    assert not [child for child in psutil.Process().children(recursive=True) if "chrom" in child.name()]


def test_a_connected_browser_is_used_and_a_script_cannot_lead_it_to_a_private_address(
    user, site, browser, names, tmp_path, monkeypatch
):
    from telem_web.hermes import safety

    # The site stands for a public one, and any other address is private.
    names["intranet.example"] = "127.0.0.2"
    monkeypatch.setattr(safety, "is_allowed_address", lambda url: "//127.0.0.1" in url)
    peer = socket.socket(type=socket.SOCK_DGRAM)
    peer.bind(("127.0.0.1", 0))
    peer.setblocking(False)
    stun = f"stun:127.0.0.1:{peer.getsockname()[1]}"
    call = (
        f"try {{ c = new RTCPeerConnection({{iceServers: [{{urls: `{stun}`}}]}});"
        "c.createDataChannel(1); c.setLocalDescription() } catch {}"
    )
    calls = f"<script>{call}</script><iframe sandbox=allow-scripts srcdoc='<script>{call}</script>'></iframe>"
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", f"--user-data-dir={tmp_path / 'b'}"]
    with subprocess.Popen(
        [CHROMIUM, *flags, f"--remote-debugging-port={port}"], stderr=subprocess.PIPE
    ) as running:
        try:
            next(line for line in running.stderr if b"DevTools listening" in line)
            user.delenv("AGENT_BROWSER_EXECUTABLE_PATH")
            user.configure(browser={"cdp_url": f"http://127.0.0.1:{port}"})
            good, bad = user.fetch(
                site.add("/", calls + app(SHOW)),
                site.add("/away", app("location = 'http://intranet.example/'")),
            ).split("=== Page")[1:]
        finally:
            running.terminate()
    assert f"# Sencha\n\n{ARTICLE.strip()}" in good
    assert "Refused: A redirect was not followed. intranet.example is a private" in bad
    with peer, pytest.raises(BlockingIOError):
        peer.recv(100)


def test_a_script_that_never_ends_costs_only_the_rendering(user, site, browser):
    user.set(timeout_seconds=5)
    result = user.fetch(site.add("/", "<p>Loading" + app("while (true);")))
    assert "seems to need JavaScript" in result
    assert "Hermes' browser did not help. No complete answer" in result
    wait_for(lambda: not [c for c in psutil.Process().children(recursive=True) if "chrom" in c.name()])


@pytest.mark.parametrize(
    "settings",
    [{"agent": {"disabled_toolsets": ["browser"]}}, {"platform_toolsets": {"telegram": ["web", "telem"]}}],
    ids=["everywhere", "on this platform"],
)
def test_a_browser_that_is_switched_off_is_not_used(user, site, browser, settings):
    user.configure(**settings)
    session = user.session()
    sessions.on_request(session_id=session, model="m", platform="telegram")
    sessions.on_delegation(session, "child")
    sessions.on_request(session_id="child", model="m", platform="subagent")
    for asker in (session, "child"):
        assert "Failed: The page seems to need JavaScript. Use a" in user.fetch(
            site.add("/", app(SHOW)), session=asker
        )
