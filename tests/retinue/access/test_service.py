import asyncio
import unicodedata
from contextlib import closing

import pytest

from retinue.access.service import Access
from retinue.errors import Forbidden, LinkRequired
from retinue.machines.keys import Scope
from retinue.machines.protocol import APPROVE_HEADER
from retinue.store.database import Database
from retinue.store.events import Events
from tests.support.server import PASSWORD


def test_a_password_fits_however_its_accents_are_typed_and_an_unused_device_lapses(tmp_path):
    with closing(Database(tmp_path / "retinue.db")) as db:
        access = Access(db, Events(db))
        asyncio.run(access.set_password("crème brûlée"))
        cookie = asyncio.run(access.sign_in("", unicodedata.normalize("NFD", "crème brûlée"), "phone"))
        assert [device.id for device in access.devices()] == [access.device(cookie)]
        db.run("UPDATE devices SET seen = seen - 91 * 86400")
        assert (access.devices(), access.device(cookie)) == ([], None)


def code_of(link):
    return link.partition("#")[2]


def test_a_new_password_closes_all_that_the_old_one_opened(local):
    access, keys = local.team.access, local.team.keys
    local.run(access.set_password, PASSWORD)
    laptop, phone = (local.run(access.sign_in, "", PASSWORD, name) for name in ("laptop", "phone"))
    link = access.link("")
    message, approve = (keys.grant("homelab", scope) for scope in (Scope.MESSAGE, Scope.APPROVE))
    local.run(access.set_password, "another one", access.device(laptop))
    assert ([device.name for device in access.devices()], access.device(phone)) == (["laptop"], None)
    assert keys.identify({"authorization": message, APPROVE_HEADER: approve}).scopes == {Scope.MESSAGE}
    with pytest.raises(Forbidden):
        local.run(access.sign_in, code_of(link), "", "tablet")


def test_a_link_ends_with_the_device_that_made_it(local):
    access = local.team.access
    local.run(access.set_password, PASSWORD)
    device = access.device(local.run(access.sign_in, "", PASSWORD, "stolen"))
    its, other = access.link("", device), access.link("")
    access.sign_out(device)
    with pytest.raises(Forbidden):
        local.run(access.sign_in, code_of(its), "", "thief")
    assert local.run(access.sign_in, code_of(other), "", "owner")


def test_the_token_stands_for_the_first_visitor_only_until_a_bot_works(local):
    access = local.team.access
    printed = access.link("")
    access.check_first_visitor()
    local.send("alice", "hello")
    with pytest.raises(LinkRequired):
        access.check_first_visitor()
    with pytest.raises(Forbidden):
        access.check_first_visitor("a guess")
    access.check_first_visitor(code_of(printed))
