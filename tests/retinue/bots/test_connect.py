import pytest

from retinue.hermes.documents import edit_yaml, read_env, read_yaml
from retinue.scripted.model import Refusal
from tests.support.server import echo

pytestmark = pytest.mark.hermes
KEY = "sk-right-0123456789"


def test_a_model_is_tested_before_it_is_saved_and_unpinned_bots_follow_it(own):
    with edit_yaml(own.home / "config.yaml") as config:
        del config["model"]
    own.model.script = lambda r: echo(r) if r.key == KEY else Refusal(401, f"Incorrect API key: {r.key}")
    assert "No model is connected" in own.cli("model").stdout
    assert "No usable model" in own.cli("send", "default", "hi").stderr
    made = own.post("/bots", name="early", empty=True)
    assert own.until({"id": made["introduction"]})["state"] == "failed"

    refused = own.cli("model", "--url", own.model.url, RETINUE_KEY="sk-wrong-0123456789").stderr
    assert ("refused the key" in refused, "sk-wrong" in refused) == (True, False)
    assert "model" not in read_yaml(own.home / "config.yaml")

    assert (
        "Connected scripted (custom)"
        in own.cli("model", "--url", own.model.url + "/", RETINUE_KEY=KEY).stdout
    )
    assert own.cli("retry", made["introduction"]).stdout == "Hello, I am early.\n"

    own.request("PUT", "/model", provider="nvidia", model="chosen", key=KEY, base_url=own.model.url)
    assert read_env(own.profile("early") / ".env")["NVIDIA_API_KEY"] == KEY
    own.ask("early", "hi")
    assert own.model.requests[-1].body["model"] == "chosen"
    assert {bot["name"]: bot["model"] for bot in own.get("/bots")["bots"]} == {
        "default": "chosen",
        "early": "chosen",
        "alice": "scripted",
        "bob": "scripted",
    }
    assert KEY not in own.http.get("/model").text + (own.home / "retinue/retinue.log").read_text()
    assert own.cli("doctor").returncode == 0
