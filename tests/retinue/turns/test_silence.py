import pytest

from retinue.turns.silence import answer, spoken


@pytest.mark.parametrize(
    "text",
    [
        "",
        " **[SILENT]**\n",
        "`[silent]`.",
        "NO_REPLY",
        "Nothing to add.\n\n[SILENT]",
        "I have nothing further. [SILENT]",
        "[SILENT] No changes detected.",
        "[SILENT]\nThe page is unchanged.",
    ],
)
def test_silence(text):
    assert spoken(text) == ""


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("42\n\n[SILENT]", "42"),
        ("No, the port is 8080. [SILENT]", "No, the port is 8080."),
        ("Nothing to add.", "Nothing to add."),
        ("To pass, answer with [SILENT]", "To pass, answer with [SILENT]"),
        ("NO_REPLY_TO is the variable.", "NO_REPLY_TO is the variable."),
    ],
)
def test_an_answer_loses_only_its_token(text, said):
    assert spoken(text) == said


@pytest.mark.parametrize(
    ("messages", "whole"),
    [
        (["It is 42.", "[SILENT]"], "It is 42."),
        (["The report.", "Saved to memory."], "The report.\n\nSaved to memory."),
        (["Let me check the feeds.", "Checking example.org now", "[SILENT]"], ""),
        (["I'll check the rest. So far 3 fail.", "Done."], "I'll check the rest. So far 3 fail.\n\nDone."),
        (["Let me check tomorrow."], "Let me check tomorrow."),
        (["Same.", "Same."], "Same."),
    ],
)
def test_a_turns_answer_is_all_that_it_said_to_its_reader(messages, whole):
    assert answer(messages) == whole
