"""Commands, steering, corrections and voice, in the composer."""

import threading

import pytest
from playwright.sync_api import expect

from retinue.scripted.model import Reply
from tests.retinue.web.browser import PHONE, composer, press, said, say
from tests.support.server import call
from tests.support.transcription import Transcription

pytestmark = pytest.mark.hermes


def test_commands_and_skills_are_completed_and_an_unknown_one_is_not_sent(server, visit):
    server.add_profile("skilled")
    (skill := server.profile("skilled") / "skills/haiku").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: haiku\ndescription: <b>Poems</b>\n---\nCount to 17.\n")
    page = visit("chat/skilled")
    composer(page).press_sequentially("/h")
    expect(page.get_by_role("option")).to_have_text(["/helpList the commands", "/haiku [TEXT]<b>Poems</b>"])
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".notice")).to_contain_text("Skills: /haiku")
    say(page, "/haiko rain")
    expect(page.get_by_role("alert").filter(has_text="Not sent")).to_contain_text("Did you mean /haiku?")
    assert not server.model.requests


def test_an_edit_sets_the_draft_aside_and_shows_on_another_device(server, visit):
    chat = server.post("/bots/alice/sessions")["chat"]
    page, phone = visit(f"chat/{chat}"), visit(f"chat/{chat}", **PHONE)
    say(page, "tow")
    expect(said(page, "echo: tow")).to_be_visible()
    composer(page).fill("next thought")
    press(page, "Edit message")
    page.reload()
    expect(composer(page)).to_have_value("tow")
    say(page, "two")
    expect(composer(page)).to_have_value("next thought")
    expect(phone.locator(".bubble > :first-child")).to_have_text(["two", "echo: two"])

    server.model.script = lambda _: "Another answer."
    said(phone, "echo: two").locator(".bubble").tap()
    press(phone, "Regenerate reply")
    expect(page.locator(".bubble > :first-child")).to_have_text(["two", "Another answer."])
    composer(page).fill("")
    page.keyboard.press("ArrowUp")
    expect(composer(page)).to_have_value("two")
    page.keyboard.press("Escape")
    expect(composer(page)).to_have_value("")


def test_a_waiting_message_can_be_added_to_the_running_turn(server, visit):
    step, end = threading.Event(), threading.Event()

    def pieces():
        yield "In metres"
        end.wait(90)

    def script(request):
        if request.prompt != "work":
            return Reply(pieces())
        step.wait(90)
        return call("terminal", command="true")

    server.model.script = script
    page = visit("chat/" + server.post("/bots/alice/sessions")["chat"])
    say(page, "work")
    say(page, "use metres")
    press(page, "Add to this turn")
    expect(page.get_by_text("Joins after")).to_be_visible()
    step.set()
    order = ["work", "use metres", "In metres"]
    expect(page.locator(".bubble > :first-child")).to_have_text(order)
    end.set()
    expect(said(page, "In metres")).to_be_visible()
    expect(page.locator(".bubble > :first-child")).to_have_text(order)


def record(page):
    press(page, "Record")
    expect(page.locator(".recording time")).not_to_have_text("0:00")


def test_a_recording_becomes_text_or_a_voice_message(server, visit):
    with Transcription() as service:
        server.add_profile("listener", service.config())
        page = visit("chat/listener", permissions=["microphone"])
        composer(page).fill("Note:")
        record(page)
        press(page, "Record")
        expect(composer(page)).to_have_value("Note: Buy oat milk.")
        composer(page).fill("")
        record(page)
        press(page, "Send")
        expect(said(page, "Buy oat milk.").locator("audio")).to_be_visible()
        expect(said(page, "echo:")).to_be_visible()
        assert service.files == ["recording.webm"] * 2 and "oat milk" in server.model.requests[-1].prompt


def test_a_recording_that_cannot_be_transcribed_is_kept(server, visit):
    page = visit("chat/bob", permissions=["microphone"])
    record(page)
    press(page, "Record")
    expect(page.get_by_role("alert").filter(has_text="not transcribed")).to_contain_text("stt.provider")
    expect(page.locator(".attachments")).to_contain_text("recording.webm")
    refusing = visit("chat/bob", permissions=[])
    press(refusing, "Record")
    expect(refusing.get_by_role("alert").filter(has_text="microphone")).to_be_visible()
