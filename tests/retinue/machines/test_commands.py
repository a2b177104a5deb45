import pytest

from retinue.hermes.documents import edit_yaml
from tests.retinue.machines.network import prompts
from tests.support.transcription import WAV, Transcription

pytestmark = pytest.mark.hermes


def test_commands_for_a_remote_bot_run_here_or_are_refused(net):
    def refusal(server, chat, text):
        return server.http.post(f"/chats/{chat}/messages", json={"text": text}).json()["error"]

    assert "/undo" not in net.laptop.ask("bob@homelab", "/help")
    assert "another machine" in refusal(net.laptop, "bob@homelab", "/undo")
    assert "no command" in refusal(net.laptop, "bob@homelab", "/haiku")
    try:
        assert "uses `other`" in net.laptop.ask("bob@homelab", "/model other")
        assert net.homelab.get("/bots/bob")["model"] == "other"
    finally:
        net.laptop.ask("bob@homelab", "/model scripted")
    assert refusal(net.homelab, "carol@spark", "/model other")  # Its key may only send messages.
    assert (net.spark.get("/bots/carol")["model"], prompts(net.homelab)) == ("scripted", [])


def test_a_voice_message_reaches_a_remote_bot_with_its_words(net):
    file = net.laptop.http.post("/uploads?name=memo.wav", content=WAV).json()["id"]
    with Transcription() as service:
        with edit_yaml(net.laptop.home / "config.yaml") as config:
            config.update(service.config())
        try:
            net.laptop.ask("bob@homelab", "", attachments=[file])
        finally:
            with edit_yaml(net.laptop.home / "config.yaml") as config:
                del config["stt"]
    assert "Buy oat milk." in net.homelab.model.requests[-1].prompt
