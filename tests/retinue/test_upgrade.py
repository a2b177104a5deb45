"""A home that the released commit has written, opened by this code."""

import json
import shutil
import sys
import threading
import time
from contextlib import ExitStack

import httpx
import pytest

from retinue.scripted.model import Refusal, Reply, ScriptedModel
from tests.retinue.machines.network import Cable, connect, online
from tests.support.hermes import wait_for
from tests.support.released import released_server, upgrade
from tests.support.server import PASSWORD, bot_of, dm, echo

pytestmark = [pytest.mark.hermes, pytest.mark.timeout(600)]
# These are wording, or depend on the moment or on which processes are running.
PASSING = {"meanings", "seq", "awake", "seconds", "seen", "activity"}


def script(request):
    prompt = request.prompt
    if "scheduled cron job" in prompt:
        return Refusal(401, "Bad key") if "MISFIRE" in prompt else "the news"
    if prompt.startswith("ask ") and not request.tool_result:
        return dm(prompt.split()[1], "loop" if "loop" in prompt else "a question")
    if "> loop" in prompt and bot_of(request) == "bob" and not request.tool_result:
        return dm("carol", "loop")
    if prompt.startswith("New in the room"):
        return "[SILENT]" if "@alice" in prompt or "@bob" in prompt else "a remark"
    return echo(request)


def is_kept(old, new, path):
    """All that the old server said is said by the new one."""
    if isinstance(old, dict):
        for key in old.keys() - PASSING:
            if not (path.endswith("/data") and key not in new and "/turns/" in path):  # Its internal notes.
                is_kept(old[key], new[key], f"{path}/{key}")
    elif isinstance(old, list):
        assert len(old) == len(new), path
        for index, pair in enumerate(zip(old, new, strict=True)):
            is_kept(*pair, f"{path}/{index}")
    elif path.endswith("/timezone"):  # The machine's has a name, where it had an abbreviation.
        assert old in (new, time.strftime("%Z")), path
    else:
        assert old == new or (old, new) == ("dismiss", "stop"), path


def test_a_released_home_opens_whole_and_its_work_goes_on(tmp_path):
    with ExitStack() as stack:
        model = stack.enter_context(ScriptedModel(script))
        old = released_server(stack, tmp_path / "laptop", model, "alice", "bob", "carol", "gone")
        other = released_server(stack, tmp_path / "homelab", model, "scout")
        cable = stack.enter_context(Cable(other.url))
        connect(old, "homelab", cable.url, "laptop")
        connect(other, "laptop", old.url, "homelab")
        browser = httpx.Client(base_url=f"{old.url}/api")
        browser.post("/signin", json={"password": PASSWORD}).raise_for_status()
        old.request("PATCH", "/web/look?id=alice", pinned=True)

        upload = old.http.post("/uploads?name=notes.txt", content=b"notes").json()["id"]
        old.ask("alice", "run echo hello", attachments=[upload])
        consult = old.send("alice", "ask bob")
        old.settle()
        old.ask("scout@homelab", "hello there")
        other.ask("alice@laptop", "hello from afar")
        room, disbanded = (old.post("/rooms", name=name, members=["alice", "bob"])["id"] for name in "AB")
        for chat, text in (
            (room, "ideas?"),
            (disbanded, "a forgotten secret"),
            ("gone", "a forgotten secret"),
        ):
            old.send(chat, text)
            old.settle()
        old.request("DELETE", f"/rooms/{disbanded}")
        old.request("DELETE", "/bots/gone")
        for name, prompt in (("News", "report"), ("Broken", "MISFIRE")):
            old.post("/bots/bob/routines", name=name, prompt=prompt, schedule="every 1h")
            old.until(old.post(f"/bots/bob/routines/{name}/run")["run"])
        wait_for(lambda: old.get("/bots/bob/routines/News/runs")["runs"][0]["delivery"] == "delivered")

        old.configure(max_hops=1)
        looping = old.send("alice", "ask bob to loop")
        old.settle()
        old.request("PUT", "/bots/default/budget", owner=True, tokens=1)
        old.ask("default", "spend it")
        over_budget = old.until(old.send("default", "too much"), "held")
        cable.cut()
        mail = old.send("scout@homelab", "while you were away")
        wait_for(lambda: old.get(f"/turns/{mail['id']}")["reason"] == "offline")

        paths = ["/rooms", "/routines", "/settings", "/keys", "/devices", "/inbox", f"/chats/{room}"]
        paths += [f"/chats/{bot}" for bot in ("alice", "bob", "default")]
        paths += [f"/bots/bob/routines/{name}/runs" for name in ("News", "Broken")]
        paths += [f"/traces/{turn['id']}" for turn in (consult, looping)]
        before = {path: old.get(path) for path in paths}
        usage, remote_chat = old.get("/usage"), old.entries("scout@homelab")
        (doomed := tmp_path / "doomed").mkdir()
        asking, queued = old.send("carol", f"run rm -rf {doomed}"), old.send("carol", "next")
        old.until(asking, "waiting")
        old.kill()

        upgrade(new := old)
        new.restart()
        assert new.query("SELECT count(*) FROM migrations") > [(5,)]
        late_approval = [item for item in new.get("/inbox")["items"] if item["turn"] == asking["id"]]
        for path, answer in before.items():
            now = new.get(path)
            if path == "/inbox":
                now["items"].remove(*late_approval)
            is_kept(answer, now, path)
        assert new.entries("scout@homelab") == remote_chat
        assert sum(row["tokens"] for row in new.get("/usage")["usage"]) >= sum(
            r["tokens"] for r in usage["usage"]
        )
        assert new.get("/usage")["budgets"] == usage["budgets"]
        assert browser.get(f"/uploads/{upload}").content == b"notes"
        assert [look["id"] for look in new.get("/web/home")["looks"] if look["pinned"]] == ["alice"]
        assert "forgotten" not in json.dumps(
            new.query("SELECT * FROM turns") + new.query("SELECT * FROM events")
        )
        wait_for(lambda: not new.query("SELECT * FROM discarded_chats"))

        assert (new.until(asking)["state"], new.until(queued)["reply"]) == ("interrupted", "echo: next")
        new.post(f"/inbox/{late_approval[0]['id']}", owner=True, action="approve")
        wait_for(lambda: not doomed.exists())
        new.post(f"/turns/{over_budget['id']}/continue", owner=True)
        assert new.until(over_budget)["reply"] == "echo: too much"
        held = [turn for turn in new.get(f"/traces/{looping['id']}")["turns"] if turn["state"] == "held"]
        new.post(f"/turns/{held[0]['id']}/continue")
        assert new.until(held[0])["state"] == "done"
        new.send(room, "more?")

        # The other machine still runs the released code.
        cable.mend()
        assert new.until(mail)["reply"].startswith("echo: ")
        online(other, "laptop")
        assert other.ask("alice@laptop", "still there?").startswith("echo: ")
        wait_for(lambda: [text for _, text in new.said(room)].count("a remark") == 2)


def test_a_routine_script_that_the_release_wrote_hands_its_run_to_this_code(tmp_path):
    with ExitStack() as stack:
        server = released_server(stack, tmp_path, stack.enter_context(ScriptedModel(script)), "alice")
        id = server.post("/bots/alice/routines", name="News", prompt="report", schedule="every 1h")["id"]
        server.stop()
        upgrade(server)
        fired = server._run([sys.executable, server.profile("alice") / f"scripts/retinue-{id}.py"], "", {})
        assert json.loads(fired.stdout) == {"wakeAgent": False}, fired.stderr
        server.restart()
        wait_for(lambda: server.said("alice") == [("@alice", "Routine: News\n\nthe news")])


def test_a_released_home_with_a_running_turn_of_a_deleted_profile_starts(tmp_path):
    with ExitStack() as stack:
        stack.callback((ended := threading.Event()).set)

        def words():
            while not ended.wait(0.05):
                yield "word "

        server = released_server(
            stack, tmp_path, stack.enter_context(ScriptedModel(lambda _: Reply(words()))), "c"
        )
        turn = server.send("c", "stream")
        wait_for(lambda: server.query("SELECT * FROM drafts"))
        server.kill()
        shutil.rmtree(server.profile("c"))
        server.query("DELETE FROM chats WHERE bot = 'c'")  # As the release did when it noticed.
        upgrade(server)
        assert server.restart().until(turn)["reason"] == "deleted"
