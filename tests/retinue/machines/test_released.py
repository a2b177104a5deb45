from contextlib import ExitStack

import pytest

from tests.retinue.machines.network import asking, connect
from tests.support.released import released_server
from tests.support.server import serving

pytestmark = pytest.mark.hermes


def test_the_released_retinue_and_this_one_message_and_manage_each_other(tmp_path):
    with ExitStack() as stack:
        new = stack.enter_context(serving(tmp_path / "new", "alice"))
        old = released_server(stack, tmp_path / "old", new.model, "bob")
        new.model.script = asking
        connect(new, "old", old.url, "new")
        connect(old, "new", new.url, "old")
        for here, own, theirs in ((new, "alice", "bob@old"), (old, "bob", "alice@new")):
            assert here.ask(theirs, "hello") == "noted"
            here.ask(own, f"ask {theirs} anything")
            here.settle()
            assert (f"@{theirs}", "noted") in here.said(own)
            assert here.request("PATCH", f"/bots/{theirs}", title="Renamed")["title"] == "Renamed"
