from retinue.turns.spending import DailyUsage
from retinue.web.usage import BotSum, Sum, report

DAYS = ["2030-01-01", "2030-01-02"]
SPLIT = {"fresh": 1, "cached": 0, "output": 0, "estimated": 0}
ROWS = [
    DailyUsage(day=day, bot=f"bot{size}", tokens=size, calls=1, cost=None if size == 9 else 0.5, **SPLIT)
    for day in DAYS
    for size in range(1, 10)
]


def test_the_six_that_spent_most_have_a_colour_each_and_the_others_share_one():
    shown = report(ROWS, DAYS, "")
    assert [day.tokens for day in shown.days] == [[9, 8, 7, 6, 5, 4, 3 + 2 + 1]] * 2
    assert shown.total == Sum(tokens=90, calls=18, cost=8.0, unknown=True, fresh=18)


def test_one_day_alone_keeps_the_colours_of_the_whole_period():
    late = DailyUsage(day="2030-01-03", bot="bot7", tokens=1, calls=1, cost=0.25, **SPLIT)
    shown = report([*ROWS, late], [*DAYS, late["day"]], late["day"])
    assert shown.bots == [BotSum(bot="bot7", colour=2, tokens=1, calls=1, cost=0.25, unknown=False, fresh=1)]
