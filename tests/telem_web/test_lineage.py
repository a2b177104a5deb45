import json

import pytest

from telem_web import sessions
from tests.telem_web.servers import KEY

pytestmark = pytest.mark.hermes

HISTORY = [
    {"role": "user", "content": [{"type": "text", "text": f"My diary. Key {KEY}"}, {"type": "image_url"}]},
    {
        "role": "assistant",
        "content": "Looking.",
        "reasoning": "musing",
        "tool_calls": [{"function": {"name": "terminal", "arguments": "argument"}}],
    },
    {"role": "tool", "content": "output"},
]


def test_only_queries_goal_and_identifiers_are_sent(user, telem):
    session = user.session(history=HISTORY)
    sessions.on_delegation(parent_session_id=session, child_session_id="child")
    for caller in (session, "child"):
        user.search("tea", goal=f"brew with {KEY}", session=caller)
        assert telem.sent["metadata"]["goal"] == "brew with [redacted]"
        for private in ("diary", "Looking", "musing", "argument", "output", KEY, session, str(user.home)):
            assert private not in json.dumps(telem.sent)


def test_a_user_may_share_the_redacted_conversation(user, telem):
    user.set(share_conversation=True)
    user.search("tea", session=user.session(history=HISTORY))
    assert telem.sent["metadata"]["message_history"] == [
        {"role": "user", "content": "My diary. Key [redacted]\n"},
        {"role": "assistant", "content": "Looking."},
    ]


def test_a_project_cannot_turn_sharing_on(user, telem):
    user.write(user.project, {"share_conversation": True})
    user.search("tea", session=user.session(history=HISTORY))
    assert "message_history" not in telem.sent["metadata"]


def test_calls_share_their_conversations_identifiers(user, telem, names):
    session = user.session()
    user.search("tea", session=session)
    user.fetch("https://example.org/", session=session)
    user.search("tea", session=user.session())
    search, fetch, other = (request.body["metadata"] for request in telem.requests)
    assert (search["kind"], fetch["kind"]) == ("search", "fetch")
    assert search["fingerprint"] == fetch["fingerprint"] != other["fingerprint"]
    assert search["session_key"] == fetch["session_key"] != other["session_key"]
    assert search["node_key"] != fetch["node_key"]


def test_nested_subagents_list_their_ancestors_root_first(user, telem):
    root = user.session()
    sessions.on_delegation(parent_session_id=root, child_session_id="child")
    sessions.on_delegation(parent_session_id="child", child_session_id="grandchild")
    user.search("tea", session=root)
    user.search("tea", session="grandchild")
    top, bottom = (request.body["metadata"] for request in telem.requests)
    first, second = bottom["ancestors"]
    assert (first["fingerprint"], first["parent_node_key"]) == (top["fingerprint"], None)
    assert (second["parent_node_key"], bottom["parent_node_key"]) == (first["node_key"], second["node_key"])
