"""Takes the pictures in docs/images, of a real server with a scripted model.

Run it as `.venv/bin/python -m scripts.screenshots`.
"""

import io
import tempfile
from pathlib import Path

from PIL import Image

from retinue.scripted.model import Reply
from tests.retinue.web.browser import PHONE, chromium, said, signed_in
from tests.support.server import bot_of, call, serving

IMAGES = Path(__file__).parents[1] / "docs/images"
BOTS = {
    "chief": ("Chief of Staff", "Keeps the week on track."),
    "researcher": ("Researcher", "Finds things out."),
    "ops": ("Ops", "Looks after the servers."),
    "writer": ("Writer", "Turns notes into prose."),
}
ROUTINES = {
    "Morning brief": ("every weekday at 8am", "Ask the team what is new, and sum it up for me."),
    "Weekly review": ("every Friday at 4pm", "List what got done, and what slipped."),
}
QUESTIONS = {"researcher": "What would the three hosts cost us?", "ops": "Which is easiest to keep running?"}
ANSWERS = {
    "default": "Good morning. What shall we do today?",
    "researcher": "A small VPS is $6 a month, a home server $2 and serverless $11.",
    "ops": "The VPS. It restarts by itself, and the backups already work there.",
    "writer": "The draft is ready: three short paragraphs and a headline.",
    "chief": """I would take the **small VPS**. It costs more than a home server, but needs less care.

| Host | Monthly | Upkeep |
|---|--:|---|
| Small VPS | $6 | Restarts by itself |
| Home server | $2 | Stops in a power cut |
| Serverless | $11 | Sleeps between calls |""",
}


def script(request):
    bot = bot_of(request)
    if request.prompt.startswith("Where should"):
        return Reply(
            calls=[("message_agent", {"target": to, "message": text}) for to, text in QUESTIONS.items()]
        )
    if request.prompt.startswith("Clean up"):
        return call("terminal", command="rm -rf ./old-releases")
    return ANSWERS.get(bot, ANSWERS["default"])


def prepare(server):
    server.model.script = script
    server.configure(awake_bots=6)
    for name, (title, role) in BOTS.items():
        about = f"description: {role}\nui_meta: {{hermes-bots: {{title: {title}}}}}"
        server.add_profile(name, {"approvals": {"mode": "manual"}}, **{"profile.yaml": about})
    for name, (schedule, prompt) in ROUTINES.items():
        server.post("/bots/chief/routines", name=name, schedule=schedule, prompt=prompt)
    server.post("/rooms", name="Launch", members=["chief", "researcher", "writer"])
    server.ask("default", "Good morning")
    server.ask("writer", "Draft the launch post.")
    server.ask("chief", "Where should we host the shop? Ask @researcher and @ops.")
    server.settle()
    server.until(server.send("ops", "Clean up the old releases."), "waiting")


def save(page, name):
    page.mouse.move(0, 0)
    picture = page.screenshot(animations="disabled")
    Image.open(io.BytesIO(picture)).save(IMAGES / f"{name}.webp", quality=90)


def main():
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as server, chromium() as browser:
        prepare(server)
        laptop = signed_in(browser, server).new_page()
        laptop.goto("/#/chat/chief")
        said(laptop, "small VPS").last.wait_for()
        laptop.get_by_text("Weekly review").wait_for()
        save(laptop, "laptop")

        phone = signed_in(browser, server, **PHONE, device_scale_factor=1.5, color_scheme="dark").new_page()
        phone.goto("/#/chat/ops")
        phone.get_by_text("rm -rf ./old-releases").last.wait_for()
        save(phone, "phone")


if __name__ == "__main__":
    main()
