import pytest
from playwright.sync_api import expect

from tests.retinue.fleet.members import needs_nats_server
from tests.retinue.machines.network import free_port
from tests.retinue.web.browser import press, row
from tests.support.server import serving

pytestmark = [pytest.mark.hermes, needs_nats_server]


def test_a_fleet_is_hosted_joined_and_ended_on_the_machines_screen(server, visit, tmp_path):
    with serving(tmp_path, "scout", "diary") as attic:
        hub, member = visit("machines"), visit("machines", at=attic)
        press(hub, "Host a fleet")
        hub.get_by_label("Name of this machine").fill("desk")
        hub.get_by_role("textbox", name="Address").fill(f"127.0.0.1:{free_port()}")
        press(hub.get_by_role("dialog"), "Host")
        press(hub, "Invite a machine")
        hub.get_by_label("Its name in the fleet").fill("attic")
        press(hub.get_by_role("dialog"), "Invite")
        token = hub.locator("dialog .token code").inner_text()
        hub.keyboard.press("Escape")
        expect(hub.get_by_text("Invited until")).to_be_visible()

        press(member, "Join a fleet")
        form = member.get_by_role("dialog")
        form.get_by_label("Invitation").fill(token[:-20])
        press(form, "Join")
        expect(form.get_by_role("alert")).to_contain_text("cut short")
        form.get_by_label("Invitation").fill(token)
        form.get_by_text("Choose bots").click()
        form.get_by_label("scout").check()
        press(form, "Join")
        expect(row(member, "Bob desk")).to_be_visible()
        card = hub.get_by_role("group", name="attic", exact=True)
        expect(card).to_contain_text("In the fleet · Retinue · 1 bot")

        expect(card).to_contain_text("Not available there")
        member.get_by_label("Let desk manage this machine").check()
        expect(card).not_to_contain_text("Not available there")

        press(hub, "Remove attic…")
        press(hub.get_by_role("dialog"), "Remove")
        expect(card).to_have_count(0)
        expect(member.get_by_role("region", name="Fleet")).to_contain_text("retinue fleet leave")
        press(hub, "End the fleet…")
        press(hub.get_by_role("dialog"), "End it")
        expect(hub.get_by_role("button", name="Host a fleet")).to_be_visible()
