import json

import pytest
from playwright.sync_api import expect

from tests.support.hermes import wait_for
from tests.support.push import PushService

pytestmark = pytest.mark.hermes
# A browser's own subscription would dial its maker's push service.
SUBSCRIBING_ON_LOOPBACK = """
let current = null;
Notification.requestPermission = async () => "granted";
PushManager.prototype.getSubscription = async () => current;
PushManager.prototype.subscribe = async ({ applicationServerKey }) => {
  const json = await subscribeOnLoopback(applicationServerKey);
  return (current = { toJSON: () => json, unsubscribe: async () => {} });
};
"""


def test_one_switch_brings_a_routines_result_to_the_service_worker_until_the_device_signs_out(server, visit):
    with PushService() as service:
        page = visit("inbox", permissions=["notifications"])
        page.expose_function("subscribeOnLoopback", service.subscribe)
        page.evaluate(f"async () => {{ {SUBSCRIBING_ON_LOOPBACK}; await navigator.serviceWorker.ready; }}")
        page.goto("/#/settings")
        with page.expect_response(lambda response: response.request.method == "PUT"):
            page.get_by_label("Notify this device").check()
        assert server.http.get("/notices/push").status_code == 403

        server.model.script = lambda _: "Überraschung: 北京"
        server.post("/bots/carol/routines", name="Push", prompt="Report.", schedule="every 1h")
        server.post("/bots/carol/routines/Push/run")
        [message] = wait_for(lambda: service.messages)
        assert (message["title"], message["place"]) == ("A routine of carol has a result", "#/chat/carol")
        assert message["body"].endswith("Überraschung: 北京")

        [worker] = page.context.service_workers
        worker.evaluate("() => { registration.showNotification = async (...all) => { self.shown = all; }; }")
        tools, registrations = page.context.new_cdp_session(page), []
        tools.on(
            "ServiceWorker.workerRegistrationUpdated", lambda it: registrations.extend(it["registrations"])
        )
        tools.send("ServiceWorker.enable")
        id = wait_for(lambda: page.wait_for_timeout(20) or registrations)[0]["registrationId"]
        push = {"origin": server.url, "registrationId": id, "data": json.dumps(message)}
        tools.send("ServiceWorker.deliverPushMessage", push)
        title, options = wait_for(lambda: worker.evaluate("self.shown"))
        assert (title, options["body"], options["data"]) == (
            message["title"],
            message["body"],
            "#/chat/carol",
        )

        page.get_by_text("Mute bots and routines").click()
        page.get_by_label("Mute Carol: Push").check()
        expect(page.get_by_label("Mute Carol: Push")).to_be_enabled()
        assert [mute["bot"] for mute in server.get("/notices/mutes")["mutes"]] == ["carol"]
        server.request("DELETE", "/bots/carol/routines/Push")
        server.post("/chats/carol/read")

        [(device,)] = server.query("SELECT device FROM push_subscriptions")
        server.request("DELETE", f"/devices/{device}", owner=True)
        assert "Notices are not set up" in server.http.post("/notices/test").json()["error"]
