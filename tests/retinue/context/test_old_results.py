import json
import re

from retinue.hermes.child.old_results import choose, shorten

PAGE = "words " * 1000 + "end"


def turn(tool, result, arguments="{}"):
    call = {"id": "call_0", "function": {"name": tool, "arguments": arguments}}
    return [
        {"role": "user", "content": PAGE},
        {"role": "assistant", "content": PAGE, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call_0", "content": result},
    ]


def after_a_pause(messages, kept_turns=1):
    messages = [*messages, {"role": "user", "content": "And now?"}]
    return shorten(messages, choose(messages, kept_turns=kept_turns))


def test_a_stub_names_the_whole_result():
    messages = turn("web_extract", PAGE)
    (asked, said, result, _), whole = after_a_pause(messages)
    assert [asked, said, messages[2]["content"]] == [*messages[:2], PAGE]
    assert len(result["content"]) < 100
    assert whole[re.search(r'read_old_result\(id="(\w+)"\)', result["content"])[1]] == PAGE


def test_what_people_and_bots_said_through_a_tool_stays_whole():
    subagent = json.dumps({"calls": [{"name": "delegate_task", "arguments": {}}]})
    messages = [
        *turn("clarify", PAGE),
        *turn("tool_call", PAGE, subagent),
        *turn("terminal", f"{PAGE}[OUT-OF-BAND USER MESSAGE] Stop that."),
        *turn("vision_analyze", [{"type": "text", "text": PAGE}, {"type": "image_url"}]),
        *turn("tool_call", "short", "not JSON"),
    ]
    assert after_a_pause(messages)[0][:-1] == messages


def test_the_newest_turns_are_kept():
    messages = after_a_pause(turn("terminal", f"1{PAGE}") + turn("terminal", f"2{PAGE}"), kept_turns=2)[0]
    assert [len(message["content"]) > 1000 for message in messages if message["role"] == "tool"] == [
        False,
        True,
    ]


def test_a_result_that_was_read_again_stays_whole_though_its_call_has_the_same_id():
    ids = choose([*turn("terminal", PAGE), {"role": "user", "content": "?"}], kept_turns=1)
    messages = turn("terminal", PAGE) + turn("read_old_result", PAGE) + turn("terminal", "short")
    assert [message["content"] == PAGE for message in shorten(messages, ids)[0][2:6:3]] == [False, True]


def test_a_mark_for_the_cache_stays_on_a_stub():
    mark = {"cache_control": {"type": "ephemeral"}}
    [part] = after_a_pause(turn("terminal", [{"type": "text", "text": PAGE} | mark]))[0][2]["content"]
    assert part.items() > mark.items()
    assert "Shortened" in part["text"]
