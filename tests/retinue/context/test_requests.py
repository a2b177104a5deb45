"""The requests that real Hermes sends for a bot that was made here."""

import io
import json
import re
import sqlite3
from contextlib import closing
from datetime import datetime
from zoneinfo import ZoneInfo

from PIL import Image

from retinue.hermes.documents import edit_yaml
from retinue.scripted.model import Reply
from tests.support.context import pass_time
from tests.support.hermes import wait_for
from tests.support.server import call, echo

DAY = 86_400


def configure(server, bot, **settings):
    with edit_yaml(server.profile(bot) / "config.yaml") as config:
        config.update(settings)


def describe(request, name):
    several = "names" in request.tools["tool_describe"]["parameters"]["properties"]
    return Reply(calls=[("tool_describe", {"names": [name]} if several else {"name": name})])


def deferred(request, tool, **arguments):
    several = "calls" in request.tools["tool_call"]["parameters"]["properties"]
    one = {"name": tool, "arguments": arguments}
    return Reply(calls=[("tool_call", {"calls": [one]} if several else one)])


def cron_tool(request):
    return re.search(r"- (cronjob\w*):", request.tools["tool_describe"]["description"])[1]


def play(server, bot, step):
    """Have the model make one call, and return its result."""
    server.model.script = lambda request: request.tool_result or step(request)
    result = server.ask(bot, "go")
    server.model.script = echo
    return result


def next_request(server, bot):
    server.ask(bot, "hello")
    return server.model.requests[-1]


def continues(later, earlier):
    """Whether a provider finds all of the earlier request in its cache."""
    # 0.19.0 does not store a result's `name`, which is no part of what a model reads.
    before, after = ([message | {"name": ""} for message in one.messages] for one in (earlier, later))
    same_start = after[: len(before)] == before
    return same_start and later.body["tools"] == earlier.body["tools"]


def put_to_sleep(server):
    server.configure(idle_minutes=0.0001)
    wait_for(lambda: not server.workers())
    server.configure(idle_minutes=10)


def test_a_rare_tool_is_loaded_on_demand_asks_for_approval_and_then_stays_loaded(server, bot):
    first = next_request(server, bot)
    assert {"terminal", "read_file", "web_search", "memory", "clarify", "message_agent"} < first.tools.keys()
    assert not {"execute_code", "delegate_task", "skill_manage"} & first.tools.keys()
    assert "- execute_code: " in first.tools["tool_describe"]["description"]
    assert len(json.dumps(first.body["tools"])) < 25_000
    assert '"code"' in play(server, bot, lambda request: describe(request, "execute_code"))

    server.model.script = lambda request: (
        request.tool_result or deferred(request, "execute_code", code="print(6 * 7)")
    )
    turn = server.send(bot, "compute")
    server.request("POST", f"/asks/{server.open_ask()['id']}", owner=True, choice="once")
    assert "42" in server.until(turn)["reply"]
    assert [entry["data"]["name"] for entry in server.entries(bot) if entry["role"] == "tool"][
        -1
    ] == "execute_code"
    server.model.script = echo
    assert continues(next_request(server, bot), first)

    pass_time(server.home, 301)
    assert "execute_code" in next_request(server, bot).tools


def test_a_bot_that_sets_a_reminder_is_told_that_it_arrives(server, bot):
    assert not re.search(
        "terminal UI|LOCAL-ONLY|no attachment|OUT-OF-BAND", (first := next_request(server, bot)).system
    )
    assert (
        f"writes {server.profile(bot)}/. The default profile's data lives at {server.home}/skills/"
        in first.system
    )
    job = {"action": "create", "schedule": "0 9 29 2 *", "prompt": "Remind me."}
    result = play(server, bot, lambda request: deferred(request, cron_tool(request), **job))
    assert "appears in your Bot Chat" in result
    assert "NOT" not in result

    pass_time(server.home, DAY)
    assert "Remind me." in play(server, bot, lambda request: call(cron_tool(first), action="list"))
    assert cron_tool(first) in server.model.requests[-1].tools


def test_a_profile_s_own_settings_win(server, bot):
    server.ask(bot, "run seq 3000")
    configure(server, bot, tools={"tool_search": {"defer": ["patch"]}}, compression={"enabled": False})
    pass_time(server.home, DAY)
    request = next_request(server, bot)
    assert ("patch" in request.tools, "execute_code" in request.tools) == (False, True)
    assert "Shortened" not in json.dumps(request.messages)
    configure(server, bot, tools={"tool_search": {"enabled": "off"}})
    assert "tool_describe" not in next_request(server, bot).tools
    assert "execute_code" in next_request(server, "default").tools


def test_old_results_are_shortened_only_once_the_cache_has_expired(server, bot):
    (server.profile(bot) / "workspace/page.txt").write_text("".join(f"line {n}\n" for n in range(900)))
    server.model.script = lambda request: (
        "Read." if request.tool_result else call("read_file", path="page.txt")
    )
    server.ask(bot, "read it")
    server.model.script, read = echo, server.model.requests[-1]
    pass_time(server.home, 200)
    assert continues(next_request(server, bot), read)

    pass_time(server.home, 301)
    cold = next_request(server, bot)
    assert "line 250" not in json.dumps(cold.messages)
    put_to_sleep(server)
    assert continues(next_request(server, bot), cold)

    id = re.search(r'read_old_result\(id=\\"(\w+)', json.dumps(cold.messages))[1]
    assert play(server, bot, lambda _: call("read_old_result", id=id)) == read.tool_result
    assert "No shortened result" in play(server, bot, lambda _: call("read_old_result", id="none"))
    with closing(sqlite3.connect(server.profile(bot) / "state.db")) as db:
        assert not db.execute("SELECT 1 FROM messages WHERE content LIKE '%[Shortened%'").fetchall()

    assert "line 250" in play(server, bot, lambda _: call("read_file", path="page.txt"))
    pass_time(server.home, DAY)
    assert "line 250" in play(server, bot, lambda _: call("read_file", path="page.txt"))


def test_the_prompt_follows_memories_skills_and_rules_that_change_elsewhere(server, bot):
    home = server.profile(bot)
    skill = "---\nname: brewing\ndescription: Makes oolong\n---\nBoil water."
    for path, text, seen in [
        ("memories/USER.md", "Lives in Lisbon.", "Lives in Lisbon."),
        ("skills/brewing/SKILL.md", skill, "Makes oolong"),
        ("workspace/AGENTS.md", "Indent with tabs.", "Indent with tabs."),
    ]:
        (home / path).parent.mkdir(exist_ok=True)
        (home / path).write_text(text)
        assert seen in next_request(server, bot).system
    put_to_sleep(server)
    (home / "memories/MEMORY.md").write_text("The boat is called Alba.")
    assert "Alba" in (before := next_request(server, bot)).system

    play(server, bot, lambda _: call("memory", action="add", target="user", content="Has a cat."))
    assert continues(next_request(server, bot), before)
    pass_time(server.home, 301)
    assert "Has a cat." in next_request(server, bot).system


def test_a_review_finds_the_chat_in_the_cache_and_can_write_a_skill(server, bot):
    skill = {
        "action": "create",
        "name": "tea",
        "content": "---\nname: tea\ndescription: Makes tea.\n---\nBoil.",
    }

    def script(request):
        if not request.prompt.startswith("Review the conversation"):
            return "Noted."
        if request.tool_result:
            return "Saved."
        several = '"operations"' in request.prompt
        return deferred(request, "skill_manage", **({"operations": [skill]} if several else skill))

    configure(server, bot, skills={"creation_nudge_interval": 1})
    server.model.script = script
    server.ask(bot, "one")
    wait_for((server.profile(bot) / "skills/tea/SKILL.md").exists, 30)
    requests = server.model.requests
    review = next(n for n, request in enumerate(requests) if request.prompt.startswith("Review the"))
    assert continues(requests[review], requests[review - 1])


def test_each_message_carries_its_time_in_the_bot_s_zone(server, bot):
    configure(server, bot, timezone="Asia/Tokyo")
    sent = next_request(server, bot).messages[-1]["content"]
    at = datetime.strptime(sent, "hello\n\n[%a %Y-%m-%d %H:%M JST]").replace(tzinfo=ZoneInfo("Asia/Tokyo"))
    assert abs(at.timestamp() - server.model.requests[-1].at) < 120
    assert server.said(bot)[-2] == ("user", "hello")


def test_a_message_with_an_image_carries_its_time_once(server, bot):
    configure(server, bot, agent={"image_input_mode": "native"})
    Image.new("RGB", (8, 8)).save(picture := io.BytesIO(), "PNG")
    upload = server.http.post("/uploads?name=dot.png", content=picture.getvalue()).json()["id"]
    server.ask(bot, "look", attachments=[upload])
    parts = server.model.requests[-1].messages[-1]["content"]
    assert "image_url" in [part["type"] for part in parts]
    assert len(re.findall(r"\[\w+ \d{4}-\d\d-\d\d \d\d:\d\d \w+\]", str(parts))) == 1


def test_a_chat_shows_how_full_its_context_is(server, bot):
    usage = {"prompt_tokens": 50_000, "completion_tokens": 10, "total_tokens": 50_010}
    server.ask(bot, "run seq 3000")
    pass_time(server.home, DAY)
    server.model.script = lambda _: Reply("Hello.", usage=usage)
    server.ask(bot, "hello")
    use = server.get(f"/chats/{bot}/context")
    parts = {part["name"]: part["tokens"] for part in use["parts"]}
    assert (use["tokens"], use["window"], use["estimated"]) == (50_000, 200_000, False)
    assert abs(sum(parts.values()) - 50_000) < 5
    assert parts["tools"] > use["saved"] > parts["instructions"] > parts["tool_results"] > 0
    assert "50,000 of 200,000 tokens at the last model call (25% full)" in server.cli("context", bot).stdout
    assert server.get(f"/chats/{server.post(f'/bots/{bot}/sessions')['chat']}/context")["parts"] == []


def test_a_routine_has_its_rare_tools_on_demand_too(server, bot):
    server.model.script = lambda request: request.tool_result or describe(request, "delegate_task")
    server.post(f"/bots/{bot}/routines", name="News", prompt="Report.", schedule="0 9 29 2 *")
    run = server.post(f"/bots/{bot}/routines/News/run")["run"]
    assert '"parameters"' in server.until(run)["reply"]
    assert "delegate_task" not in server.model.requests[-1].tools
