import pytest

from benchmarks.crashes import crash_test


@pytest.mark.hermes
@pytest.mark.timeout(400)
def test_random_faults_lose_nothing_repeat_nothing_and_keep_order(tmp_path):
    assert crash_test(tmp_path, messages=20, faults=4, backups=0, seed=1, telegram=False)["done"] >= 20
