from retinue.cli.common import print_table


def test_columns_line_up_in_any_script(capsys):
    print_table([["研究员", 1], ["Zoe\u0308", 2], ["a", ""]])
    assert capsys.readouterr().out == "研究员  1\nZoe\u0308     2\na\n"
