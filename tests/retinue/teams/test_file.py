import pytest

from retinue.errors import RetinueError
from retinue.teams import file

BOT = "bots:\n  - name: a\n"
ROUTINE = BOT + "    routines:\n      - name: r\n        schedule: 9:00\n"


def test_a_file_may_be_copied_with_its_fence():
    assert file.read(f"```yaml\n{BOT}```\n") == file.read(BOT)


def test_values_are_read_as_they_were_typed():
    team = file.read(
        f"\ufeff{ROUTINE}        prompt: no  # why not\n    title: 007\nrooms:\n".replace("\n", "\r\n")
    )
    [routine] = team.bots[0].routines
    assert (team.bots[0].title, routine.schedule, routine.prompt) == ("007", "9:00", "no")


@pytest.mark.parametrize(
    "soul", ["a: b\n  # c\n\n@d", "*\ttab\nend ", "yes", "né\u2028e\n😀", "a #b", "a\x1b\nb"]
)
def test_what_is_written_reads_back_the_same(soul):
    team = file.TeamFile(bots=[file.BotEntry(name="a", soul=soul, toolsets={"web": False})])
    assert file.read(file.write(team)) == team


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "not a team file"),
        (ROUTINE + "        promt: x", "bots > a > routines > r > promt .*no such field"),
        (ROUTINE + "        prompt: Post in #general", "Line 6 .* cut its text short"),
        (BOT + "    description: Note: this", "near line 3.*quotes"),
        (BOT + "\tsoul: x", "plain spaces"),
        (BOT + "    name: b", "twice"),
        (BOT + "  - name: A", "two bots named 'A'"),
        (BOT + "    base_url: https://elsewhere.test", "no such field"),
        (BOT + "rooms: [{name: x, members: [a, b]}]", "member 'b'"),
        (ROUTINE + "        prompt: x\n        room: y", "not among the file's rooms"),
        ("a: &a [x]\nb: [*a, *a]", "Write it out"),
        ("[" * 5000, "nested too deeply"),
        ("a" * (2 << 20), "1 MB"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_mistake_is_named_with_its_place(text, complaint):
    with pytest.raises(RetinueError, match=complaint):
        file.read(text)
