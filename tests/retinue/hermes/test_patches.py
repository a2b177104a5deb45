import subprocess
import sys
from types import ModuleType

import pytest

from retinue.hermes.child import patches
from retinue.hermes.child.patching import Patch
from tests.support.hermes import scratch_environment


@pytest.fixture
def module(monkeypatch):
    made = ModuleType("agent.made_up")
    made.double = lambda number: number * 2
    monkeypatch.setitem(sys.modules, "agent.made_up", made)
    return made


def test_a_patch_reaches_a_module_that_imported_its_target_by_name(module, monkeypatch):
    importer = ModuleType("agent.importer")
    importer.double = module.double
    monkeypatch.setitem(sys.modules, "agent.importer", importer)
    Patch("agent.made_up:double", "", everywhere=True).apply(lambda stock, number: stock(number) + 1)
    assert (module.double(2), importer.double(2)) == (5, 5)


def test_a_renamed_target_is_missing_and_is_not_made_up(module):
    patch = Patch("agent.made_up:twice", "")
    patch.return_always(None)
    assert (patch.is_missing(), hasattr(module, "twice")) == (True, False)


@pytest.mark.hermes
def test_the_installed_hermes_has_every_target(tmp_path):
    missing = "patches.missing() + patches.missing(in_gateway=True)"
    code = f"from retinue.hermes.child import patches; assert not (missing := {missing}), missing"
    environment = scratch_environment(tmp_path / "hermes")
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_each_target_has_one_row():
    """The conformance check goes by target, so a second row would hide the first one's safeguard."""
    targets = [row.target for row in vars(patches).values() if isinstance(row, Patch)]
    assert sorted(targets) == sorted(set(targets))
