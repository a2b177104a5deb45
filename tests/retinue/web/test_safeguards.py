from playwright.sync_api import expect

from tests.support.ungated import add_ungated_bot


def test_a_failed_safeguard_shows_on_every_screen_until_it_is_mended(server, visit):
    add_ungated_bot(server, "loose")
    server.ask("loose", "hi")
    banner = visit("inbox").locator("#connection")
    expect(banner).to_contain_text("The budget safeguard fails for loose on Hermes")
    server.add_profile("loose")
    server.ask("loose", "hi")
    expect(banner).to_be_empty()
    server.request("DELETE", "/bots/loose")
