import asyncio
import unicodedata
from contextlib import closing

from retinue.access.service import Access
from retinue.store.database import Database


def test_a_password_fits_however_its_accents_are_typed_and_an_unused_device_lapses(tmp_path):
    with closing(Database(tmp_path / "retinue.db")) as db:
        access = Access(db)
        asyncio.run(access.set_password("crème brûlée"))
        cookie = asyncio.run(access.sign_in("", unicodedata.normalize("NFD", "crème brûlée"), "phone"))
        assert [device.id for device in access.devices()] == [access.device(cookie)]
        db.run("UPDATE devices SET seen = seen - 91 * 86400")
        assert (access.devices(), access.device(cookie)) == ([], None)
