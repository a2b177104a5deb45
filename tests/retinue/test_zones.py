import time

import pytest

from retinue.zones import zone_name


@pytest.mark.parametrize("typed", ["Europe/Berlin", ":/usr/share/zoneinfo/Europe/Berlin", "CET-1CEST,M3.5.0"])
def test_the_machines_zone_goes_by_a_name_that_a_browser_knows_if_it_has_one(monkeypatch, typed):
    monkeypatch.setenv("TZ", typed)
    assert zone_name(None) == ("Europe/Berlin" if "Berlin" in typed else time.strftime("%Z"))
