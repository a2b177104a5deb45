import pytest

from retinue.errors import RetinueError
from retinue.store.database import Database
from retinue.store.events import Events
from retinue.store.settings import Settings, Values


@pytest.mark.parametrize(
    ("name", "typed", "meant"),
    [
        *(
            ("daily_tokens", typed, 250_000)
            for typed in ("250,000", "250.000", "250 000", "250K", "0.25m", "２５００００")
        ),
        *(("daily_usd", typed, 2.5) for typed in ("$2.50", "2,5", " 2.5 $")),
        ("daily_usd", "0.005", 0.005),
        ("notices", "Telegram:#News", "telegram:#News"),
        ("public_url", " HTTPS://Bots.Example.org", "https://bots.example.org"),
    ],
)
def test_a_setting_is_read_as_people_type_it(name, typed, meant):
    assert getattr(Values(**{name: typed}), name) == meant


@pytest.mark.parametrize(
    ("name", "typed"), [("daily_usd", "1,500"), ("daily_usd", "1.500"), ("max_turns", "1.5")]
)
def test_a_number_that_could_mean_two_things_is_refused(name, typed):
    with pytest.raises(RetinueError, match="like"):
        Values(**{name: typed})


def test_none_resets_a_setting_to_its_default(tmp_path):
    events = Events(db := Database(tmp_path / "retinue.db"))
    for value in (5, None):
        Settings(db, events).change({"max_turns": value})
    assert Settings(db, events).now == Values()


def test_the_day_is_the_owners(tmp_path):
    settings = Settings(db := Database(tmp_path / "retinue.db"), Events(db))
    days = []
    for city in ("pago pago", "kiritimati"):  # These are 25 hours apart.
        settings.change({"timezone": city})
        days.append(settings.today())
    assert days[0] < days[1] and settings.zone().key == "Pacific/Kiritimati"
    with pytest.raises(RetinueError, match="no time zone"):
        settings.change({"timezone": "../Mars"})
