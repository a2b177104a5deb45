"""The web app in Chromium, on real Hermes: the first view, switching chats, and tokens on screen.

    python -m benchmarks.web

Each time ends with the frame that shows the result. Browser, server and model share one machine.
"""

import itertools
import random
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.workers_subjects import prose, write_bots
from retinue.demo.model import Reply
from retinue.store.database import Database
from tests.retinue.web.browser import chromium, row, say, signed_in
from tests.support.hermes import wait_for
from tests.support.server import serving

BOTS, MESSAGES, CHARACTERS = 100, 50_000, 20_000
RUNS, TIMED_TOKENS, SECONDS_A_TOKEN = 9, 100, 0.02

# A task that is queued from an animation frame runs when that frame has been painted.
PROBES = """
const painted = () => new Promise((resolve) => requestAnimationFrame(() => {
  const channel = new MessageChannel();
  channel.port1.onmessage = () => resolve(performance.now());
  channel.port2.postMessage(0);
}));
const onChange = (react) => {
  const observer = new MutationObserver(() => react() && observer.disconnect());
  observer.observe(document, { childList: true, subtree: true, characterData: true });
};
const shown = (test) => new Promise((resolve) => onChange(() => test() && painted().then(resolve)));
const chatShows = (title) =>
  document.querySelector("h1")?.textContent === title && document.querySelector(".markdown");
window.usable = shown(() => chatShows("long") && document.querySelectorAll("a.row").length >= 100);
window.timeSwitch = async (link, title) => {
  const start = performance.now();
  link.click();
  return (await shown(() => chatShows(title))) - start;
};
window.watchTokens = () => {
  const seen = (window.tokens = []);
  let next = 0;
  onChange(() => {
    const text = document.querySelector(".live")?.textContent.slice(-1000) ?? "";
    const newest = Number([...text.matchAll(/tok(\\d+)x/g)].at(-1)?.[1] ?? -1);
    for (let n = next; n <= newest; n = ++next) painted().then(() => (seen[n] = Date.now()));
    return window.tokens !== seen;
  });
};
"""
TRANSFERRED = """() => ["navigation", "resource"].flatMap((type) => performance.getEntriesByType(type))
  .reduce((bytes, entry) => bytes + entry.transferSize, 0)"""


def report(label, values, unit, target):
    values = sorted(values)
    high = values[round(0.95 * (len(values) - 1))]
    goal = f"target {target}" if target else ""
    print(f"{label:52}{statistics.median(values):7.0f}{high:7.0f} {unit}  {goal}", flush=True)


def furnish(server):
    """Every bot has a title, a description and a last message."""
    chance = random.Random(7)
    names = [f"bot-{number}" for number in range(BOTS - 4)]
    for name in names:
        meta = f"description: {prose(chance, 8, 20)}\nui_meta: {{hermes-bots: {{title: {name.title()}}}}}"
        server.add_profile(name, **{"profile.yaml": meta})
    server.get("/bots")
    server.stop()
    write_bots(server.home, server.model, {"long": (MESSAGES, 0), "short": (500, 0), "talker": (0, 0)})
    db = Database(server.home / "retinue/retinue.db")
    with db.transaction():
        for name in names:
            last = {
                "author": f"@{name}",
                "text": prose(chance, 40, 60)[:200],
                "at": time.time() - 9e5 * chance.random(),
            }
            db.update("chats", name, {"last": last, "unread": chance.randrange(3)})
    db.close()
    server.restart()
    for name in ("long", "short"):
        server.get(f"/chats/{name}")


def visit(browser, server, chat):
    """With an empty cache."""
    page = signed_in(browser, server).new_page()
    page.add_init_script(PROBES)
    page.goto(f"/#/chat/{chat}")
    return page


def first_view(browser, server):
    times, sizes = [], []
    for _ in range(RUNS):
        page = visit(browser, server, "long")
        times.append(page.evaluate("usable"))
        page.wait_for_timeout(300)
        sizes.append(page.evaluate(TRANSFERRED) / 1000)
        page.context.close()
    report(f"First view, {BOTS} bots and a chat: transferred", sizes, "KB", 150)
    report("The same: usable", times, "ms", 500)


def switching(browser, server):
    page, times = visit(browser, server, "talker"), {"long": [], "short": []}
    for _, name in itertools.product(range(2 * RUNS), times):
        page.wait_for_timeout(200)
        times[name].append(row(page, name).evaluate("(link, title) => timeSwitch(link, title)", name))
    report(f"Switching to a chat of {MESSAGES:,} messages", times["long"], "ms", 100)
    report("The same, 500 messages", times["short"], "ms", None)
    page.context.close()


def streaming(browser, server, kind, opening, filler):
    """Numbered tokens at the start and at the end of a long reply, whose middle comes fast."""
    sent = []

    def numbered():
        time.sleep(0.5)
        for _ in range(TIMED_TOKENS):
            time.sleep(SECONDS_A_TOKEN)
            sent.append(time.time() * 1000)
            yield f"tok{len(sent) - 1}x" + ("\n" if len(sent) % 10 == 0 else " ")

    def reply():
        yield opening
        yield from numbered()
        written = 0
        while written < CHARACTERS:
            time.sleep(SECONDS_A_TOKEN)
            written += len(piece := filler())
            yield piece
        yield from numbered()
        time.sleep(0.5)

    server.model.script = lambda _: Reply(reply())
    page = visit(browser, server, "talker")
    page.evaluate("watchTokens()")
    say(page, "Write at length.")
    wait_for(lambda: len(sent) == 2 * TIMED_TOKENS)
    server.settle()
    delays = [shown - at for at, shown in zip(sent, page.evaluate("tokens"), strict=True)]
    report(f"Token on screen, start of {kind}", delays[:TIMED_TOKENS], "ms", 50)
    report(f"The same, after {CHARACTERS:,} characters", delays[TIMED_TOKENS:], "ms", 50)
    page.context.close()


def main():
    chance = random.Random(11)
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as server, chromium() as browser:
        furnish(server)
        print(f"{'':52} median    95%")
        first_view(browser, server)
        switching(browser, server)
        server.ask("talker", "Wake up.")

        def paragraphs():
            title, text, bold = (prose(chance, *words) for words in ((2, 5), (30, 60), (1, 3)))
            return f"\n## {title}\n\n{text} **{bold}**\n\n- `a`\n- b\n\n"

        def code():
            return (
                f"def step(items):\n    return [item * {chance.random()} for item in items]  # scaled\n" * 4
            )

        streaming(browser, server, "prose", "Here it is. ", paragraphs)
        streaming(browser, server, "one block of code", "```python\n", code)


if __name__ == "__main__":
    main()
