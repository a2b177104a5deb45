"""Times commands, corrections and voice, beside a plain message to the same bot.

    python -m benchmarks.chat [--factors 1 10] [--repeats 7]

At factor 1 the bot's chat holds 200 messages, it has 100 skills, and a recording is 500 kB. The model and the
speech service answer at once. Each figure is a median in milliseconds, until the result is printed or shown.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import expect

from tests.retinue.web.browser import chromium, composer, press, said, say, signed_in
from tests.support.server import echo, quiet_config, serving
from tests.support.transcription import WAV, Transcription

WRITE_CHAT = """
import pathlib, sys
from hermes_state import SessionDB
db = SessionDB(pathlib.Path(sys.argv[1]) / "state.db")
db.create_session("long", source="tui")
db.set_session_title("long", "Bot Chat")
for number in range(int(sys.argv[2])):
    db.append_message("long", ("user", "assistant")[number % 2], f"Message {number}, of some length. " * 4)
db.close()
"""


def add_bot(server, name, factor, speech):
    model = quiet_config(server.model.url)["model"] | {"context_length": 2_000_000}
    server.add_profile(name, speech.config() | {"model": model})
    home = server.profile(name)
    for number in range(100 * factor):
        (folder := home / f"skills/group{number % 20}/skill-{number}/references").mkdir(parents=True)
        (folder / "notes.md").write_text("Notes.")
        head = f"---\nname: skill-{number}\ndescription: Does job {number}\n---\n"
        (folder.parent / "SKILL.md").write_text(head + "Follow these steps.\n" * 100)
    command = [sys.executable, "-c", WRITE_CHAT, home, str(200 * factor)]
    subprocess.run(command, env=server.environment, check=True)


def timed(action):
    began = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - began)


def in_terminal(server, bot, recording):
    def run(*arguments):
        done = server.cli(*arguments)
        assert done.returncode == 0, done.stderr

    def send(*words):
        return timed(lambda: run("send", bot, *words))

    return {
        "CLI: a message": send("hello"),
        "CLI: /retry": send("/retry"),
        "CLI: /edit": send("/edit", "hello again"),
        "CLI: /undo": send("/undo"),
        "CLI: /help": send("/help"),
        "CLI: an unknown command": timed(lambda: server.cli("send", bot, "/nothing")),
        "CLI: a skill": send("/skill-7", "now"),
        "CLI: a voice message": send("", "--attach", recording),
    }


def in_browser(server, page, mark):
    def until_said(action, text):
        server.model.script = lambda _: text
        return timed(lambda: (action(), said(page, text).wait_for()))

    def complete():
        composer(page).fill("/skill-9")
        page.get_by_role("option").first.wait_for()

    def edit():
        composer(page).press("ArrowUp")
        say(page, "hello again")

    page.reload()
    expect(composer(page)).to_be_visible()
    figures = {
        "Web: complete a skill": timed(complete),
        "Web: a message": until_said(lambda: say(page, "hello"), f"First {mark}."),
        "Web: Regenerate": until_said(lambda: press(page, "Regenerate reply"), f"Second {mark}."),
        "Web: Edit": until_said(edit, f"Third {mark}."),
    }
    server.model.script = echo
    return figures


def measure(server, browser, speech, factor, repeats):
    add_bot(server, bot := f"times{factor}", factor, speech)
    (recording := server.home / "memo.wav").write_bytes(WAV + bytes(500_000 * factor))
    server.ask(bot, "wake up")
    first = timed(lambda: server.get(f"/chats/{bot}/commands"))
    page = signed_in(browser, server).new_page()
    page.goto(f"/#/chat/{bot}")
    rounds = [in_terminal(server, bot, recording) | in_browser(server, page, mark) for mark in range(repeats)]
    page.close()
    medians = {name: statistics.median(one[name] for one in rounds) for name in rounds[0]}
    return medians | {"List skills after a change (once)": first}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--factors", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--repeats", type=int, default=7)
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(Path(folder)) as server,
        Transcription() as speech,
        chromium() as browser,
    ):
        columns = [measure(server, browser, speech, one, arguments.repeats) for one in arguments.factors]
    print(f"{'':36}" + "".join(f"{f'x{factor}':>8}" for factor in arguments.factors))
    for name in columns[0]:
        print(f"{name:36}" + "".join(f"{column[name]:8.0f}" for column in columns))


if __name__ == "__main__":
    main()
