import pytest

from retinue.cli.common import print_table
from retinue.cli.main import make_parser


def test_columns_line_up_in_any_script(capsys):
    print_table([["研究员", 1], ["Zoe\u0308", 2], ["a", ""]])
    assert capsys.readouterr().out == "研究员  1\nZoe\u0308     2\na\n"


@pytest.mark.parametrize("typed", ["bot delete a", "import a", "skill remove a b", "mcp remove a b"])
def test_a_command_that_asks_first_takes_the_short_yes(typed):
    assert make_parser().parse_args([*typed.split(), "-y"]).yes
