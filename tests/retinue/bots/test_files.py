import pytest

from retinue.bots.files import BotFiles


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("I saved it as Q3 report (final).pdf for you.", ["Q3 report (final).pdf"]),
        ("我已经保存到报告.md里了", ["报告.md"]),
        ("请看notes.txt文件", ["notes.txt"]),
        ("It is in {workspace}/out/my plan.csv.", ["my plan.csv"]),
        ("See footnotes.txt, notes.txt.bak and my plan.csv", []),
    ],
)
def test_a_file_is_found_wherever_a_reply_names_it(local, text, names):
    profile = local.team.home.profile("alice")
    (profile.workspace / "out").mkdir(parents=True)
    for name in ("Q3 report (final).pdf", "报告.md", "notes.txt", "out/my plan.csv"):
        (profile.workspace / name).write_text("made")
    found = BotFiles(local.core, profile).named_in(text.format(workspace=profile.workspace))
    assert [file.name for file in found] == names


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("Q&A (v2), Ann's notes #3 🙂.pdf", "Q&A (v2), Ann's notes #3 🙂.pdf"),
        ("Annual " + "x" * 90 + ".pdf", "Annual " + "x" * 90 + ".pdf"),
        ("报" * 200 + ".docx", "报" * 78 + "….docx"),
        ("../@file:a`b`$c\n.txt", "__file_a_b__c_.txt"),
    ],
)
def test_an_attachment_keeps_its_name_as_far_as_that_is_safe(local, typed, kept):
    assert local.team.uploads.save(typed, b"x").name == kept
