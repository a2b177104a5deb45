import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.retinue.web.browser import choose, composer, press, row

pytestmark = pytest.mark.hermes


def test_pins_sections_and_hiding_show_on_every_device(server, visit):
    page, other = visit("chat/carol"), visit("inbox")
    listed = other.locator("#sidebar").locator(".group-title, a.row b")
    choose(page, "Chat options", "Pin")
    row(page, "Bob").hover()
    page.mouse.down(button="right")
    with page.expect_request("**/web/picture?id=bob*"):  # The row is redrawn while the button is down.
        server.http.put("/web/picture?id=bob", content=b"\x89PNG\r\n\x1a\n")
    page.mouse.up(button="right")
    server.request("DELETE", "/web/picture?id=bob")
    page.get_by_role("menuitem", name="Move to section").click()
    page.get_by_label("New section").fill("Work")
    page.keyboard.press("Enter")
    expect(listed).to_contain_text(["Pinned", "Carol", "Work", "Bob", "Chats", "Alice"])
    choose(page, "Chat options", "Hide")
    expect(row(other, "Carol")).to_have_count(0)
    press(other, "Hidden (1)")
    expect(row(other, "Carol")).to_be_visible()
    for name in ("bob", "carol"):
        server.request("PATCH", f"/web/look?id={name}", pinned=False, hidden=False, section="")
    expect(other.locator(".group-title")).to_have_count(0)


def test_each_bot_has_its_own_face_until_it_is_given_a_picture(visit, tmp_path):
    page = visit("bot/carol")
    expect(row(page, "Carol")).to_be_visible()
    faces = page.locator("a.row .presence > .avatar").evaluate_all("all => all.map((one) => one.outerHTML)")
    assert len(set(faces)) == len(faces) > 3
    first = [
        row(page, title).locator(".avatar").get_attribute("style") for title in ("Hermes", "Alice", "Bob")
    ]
    hues = sorted(float(re.search(r"--hue: ([\d.]+)", style)[1]) for style in first)
    assert min((hue - other) % 360 for hue, other in zip(hues, hues[-1:] + hues, strict=False)) > 45
    (tmp_path / "no.png").write_text("not a picture")
    page.locator("input[type=file]").set_input_files(tmp_path / "no.png")
    expect(page.locator(".toast")).to_contain_text("Choose a PNG or a JPEG")
    Image.new("RGB", (900, 400), "teal").save(tmp_path / "me.jpg")
    page.locator("input[type=file]").set_input_files(tmp_path / "me.jpg")
    expect(row(page, "Carol").locator("img")).to_have_js_property("naturalWidth", 192)
    press(page, "Remove it")
    expect(row(page, "Carol").locator("svg")).to_be_visible()


def test_bots_with_one_title_show_their_handles(server, visit):
    page = visit("chat/bob")
    server.request("PATCH", "/bots/carol", title="Bob")
    try:
        expect(page.get_by_role("heading", level=1)).to_have_text("Bob (@bob)")
        expect(page.locator("#sidebar .where")).to_have_count(2)
    finally:
        server.request("PATCH", "/bots/carol", title="Carol")


def test_the_keyboard_jumps_between_chats_and_screens(visit):
    page = visit("chat/alice")
    expect(composer(page)).to_be_focused()
    composer(page).evaluate("(field) => field.dispatchEvent(new Event('keydown', { bubbles: true }))")
    for typed, title in (("car", "Carol"), ("usa", "Usage"), ("bob", "Bob")):
        page.keyboard.press("Control+k")
        expect(page.get_by_role("combobox", name="Jump to")).to_be_focused()
        page.keyboard.type(f"{typed}\n")
        expect(page.get_by_role("heading", level=1)).to_have_text(title)
    expect(composer(page)).to_be_focused()
    page.keyboard.press("Alt+ArrowDown")
    expect(page.get_by_role("heading", level=1)).not_to_have_text("Bob")
    page.get_by_role("searchbox").fill("@ali")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Alice")
