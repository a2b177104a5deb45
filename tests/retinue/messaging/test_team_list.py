import re

import pytest

from retinue.errors import RetinueError
from retinue.messaging.team_list import LISTED


def grow(local, count):
    for number in range(count):
        local.add_profile(f"bot{number:02}")
    local.add_profile("yuki", "Invoicing and tax")
    local.add_profile("zoe", "Keeps invoices")
    local.settle()


def listed(prompt):
    return re.findall(r"^- (\S+):", prompt.briefing.partition("Your teammates:")[2], re.MULTILINE)


def find(local, turn, **arguments):
    return local.core.prompts.tool("find_teammates")(turn, arguments, "call")


def test_a_small_team_is_listed_whole_and_needs_no_tool(local):
    prompt = local.prompt(local.send("alice", "hi"))
    assert listed(prompt) == ["bob", "carol", "default"]
    assert [tool["name"] for tool in prompt.tools] == ["message_agent"]


def test_a_large_team_lists_contacts_and_similar_roles_and_stays_the_same(local):
    local.add_profile("xena")
    grow(local, 0)
    asked = local.message_agent(turn := local.send("xena", "hi"), "zoe", "Hello")
    local.reply(asked, "[SILENT]")
    local.reply(turn, "[SILENT]")
    for number in range(60):
        local.add_profile(f"bot{number:02}")
    local.settle()
    first = local.prompt(turn := local.send("zoe", "hi"))
    assert len(listed(first)) == LISTED
    assert {"xena", "yuki"} < set(listed(first))
    assert "find_teammates" in first.briefing
    assert "find_teammates" in [tool["name"] for tool in first.tools]

    local.reply(local.message_agent(turn, "bot59", "Hello"), "Hello")
    local.reply(turn, "[SILENT]")
    assert local.prompt(local.running("zoe")[0]).briefing == first.briefing


def test_every_teammate_can_be_looked_up(local):
    grow(local, 40)
    turn = local.send("alice", "hi")
    assert find(local, turn, query="who does TAX invoices?")["teammates"] == [
        "- yuki: Invoicing and tax",
        "- zoe: Keeps invoices",
    ]
    assert find(local, turn, query="gardening") == {"teammates": [], "pages": 0}
    assert len({line for page in (1, 2) for line in find(local, turn, page=page)["teammates"]}) == 45
    with pytest.raises(RetinueError, match="whole number"):
        find(local, turn, page="last")
