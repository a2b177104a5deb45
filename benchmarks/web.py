"""The web app in Chromium, on real Hermes: the first view, every screen, and tokens as they come.

    python -m benchmarks.web [--times 10]

Each time ends with the frame that shows the result. Browser, server and model share one machine.
"""

import argparse
import itertools
import json
import random
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.workers_subjects import prose, write_bots
from retinue.scripted.model import Reply
from retinue.store.database import Database
from tests.retinue.web.browser import chromium, composer, say, signed_in
from tests.support.hermes import wait_for
from tests.support.server import serving

BOTS, MESSAGES, CHARACTERS = 100, 50_000, 20_000
INBOX, TURNS, ROUTINES, READ_BACK, UPLOAD = 100, 100, 20, 300, 2 << 20
RUNS, TIMED_TOKENS, SECONDS_A_TOKEN = 21, 100, 0.02
# Real Markdown, with tables, code and links.
MANUAL = "\n".join(path.read_text() for path in sorted(Path(__file__).parents[1].glob("docs/*.md")))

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
window.usable = shown(() => chatShows("long") && document.querySelector("a.row"));
Object.assign(window, {
  chatShows,
  one: (selector) => document.querySelector(selector),
  go: (screen) => (location.hash = `#/${screen}`),
  type: (text) => document.execCommand("insertText", false, text),
  async time(act, test) {
    const start = performance.now();
    await act();
    return (await (test() ? painted() : shown(test))) - start;
  },
});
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


def report(label, values, unit, target=None):
    values = sorted(values)
    high = values[round(0.95 * (len(values) - 1))]
    goal = f"target {target}" if target else ""
    print(
        f"{label:58}{statistics.median(values):7.0f}{high:7.0f}{values[-1]:7.0f} {unit}  {goal}", flush=True
    )


def passage(chance, length):
    start = chance.randrange(len(MANUAL))
    return (MANUAL * (2 + length // len(MANUAL)))[start : start + length]


def write_history(db, chance, names, room, times):
    """What the bots have said, spent and left in the inbox, and one request of many turns."""
    now = time.time()
    entry = {"role": "assistant", "author": "@talker", "data": "{}", "at": now}
    for chat, count, length in (("bot-0", 40, CHARACTERS * times), (room, 5000 * times, 400)):
        for _ in range(count):
            db.insert("entries", entry | {"chat": chat, "text": passage(chance, length)})
    for name in names:
        last = {"author": f"@{name}", "text": passage(chance, 200), "at": now - 9e5 * chance.random()}
        unread = chance.randrange(3) * (name != "bot-0")
        db.run("UPDATE chats SET last = ?, unread = ? WHERE id = ?", json.dumps(last), unread, name)
        for ago in range(90):
            day = time.strftime("%Y-%m-%d", time.localtime(now - ago * 86_400))
            tokens = chance.randrange(100_000)
            db.insert("spending", {"bot": name, "day": day, "watched": 0, "tokens": tokens, "cost": 0.01})
    for number in range(INBOX * times):
        item = {"id": f"item{number}", "key": f"item{number}", "kind": "routine_missed", "open": 1}
        about = dict.fromkeys(("bot", "chat"), chance.choice(names[1:]))
        db.insert("inbox", item | about | {"text": passage(chance, 150), "data": "{}", "created": now})
    db.insert("requests", {"id": "turn0", "created": now})
    for number in range(TURNS * times):
        turn = {"id": f"turn{number}", "request": "turn0", "kind": "dm", "author": "@talker", "hops": 1}
        turn |= dict.fromkeys(("bot", "chat"), chance.choice(names))
        turn |= {"text": passage(chance, 600), "reply": passage(chance, 2000), "state": "done"}
        turn |= {"origin": '{"source": "bot"}', "payload": "{}", "progress": "{}", "lane": ""}
        turn |= {"created": now, "started": now + number, "finished": now + number + 1}
        db.insert("turns", turn | {"parent": f"turn{chance.randrange(number)}" if number else None})


def write_routines(server, count):
    """Hermes makes one, and the others are copies of it."""
    server.post("/bots/talker/routines", name="Brief", prompt="Sum up.", schedule="every 720h")
    path = server.profile("talker") / "cron/jobs.json"
    [job] = (jobs := json.loads(path.read_text()))["jobs"]
    copies = [job | {"id": f"{n:012x}", "name": f"{job['name']} {n}"} for n in range(count)]
    path.write_text(json.dumps(jobs | {"jobs": copies}))


def furnish(server, times):
    """Every bot has a title, a description and a last message."""
    chance = random.Random(7)
    names = [f"bot-{number}" for number in range(BOTS * times - 4)]
    server.stop()
    for name in names:
        meta = f"description: {prose(chance, 8, 20)}\nui_meta: {{hermes-bots: {{title: {name.title()}}}}}"
        server.add_profile(name, **{"profile.yaml": meta})
    write_bots(server.home, server.model, {"long": (MESSAGES, 0), "short": (500, 0), "talker": (0, 0)})
    server.restart()
    for name in ("long", "short"):
        server.get(f"/chats/{name}")
    room = server.post("/rooms", name="Council", members=names[:6])["id"]
    server.stop()
    db = Database(server.home / "retinue/retinue.db")
    with db.transaction():
        write_history(db, chance, names, room, times)
    db.close()
    write_routines(server.restart(), ROUTINES * times)


def visit(browser, server, screen):
    """With an empty cache."""
    page = signed_in(browser, server).new_page()
    page.add_init_script(PROBES)
    page.goto(f"/#/{screen}")
    return page


def timed(page, act, test):
    page.wait_for_timeout(200)
    return page.evaluate(f"time(() => {act}, () => {test})")


def first_view(browser, server, times):
    """The worst is the first page that this Chromium and this server show."""
    delays, sizes = [], []
    for _ in range(RUNS):
        page = visit(browser, server, "chat/long")
        delays.append(page.evaluate("usable"))
        page.wait_for_timeout(300)
        sizes.append(page.evaluate(TRANSFERRED) / 1000)
        page.context.close()
    report(f"First view, {BOTS * times:,} bots and a chat: transferred", sizes, "KB", times == 1 and 150)
    report("The same: usable", delays, "ms", times == 1 and 500)


def switching(browser, server):
    page, delays = visit(browser, server, "chat/talker"), {"long": [], "short": []}
    for _, name in itertools.product(range(RUNS), delays):
        delays[name].append(timed(page, f"go('chat/{name}')", f"chatShows('{name}')"))
    report(f"Switching to a chat of {MESSAGES:,} messages", delays["long"], "ms", 100)
    report("The same, 500 messages", delays["short"], "ms")
    page.context.close()


def screens(browser, server, times):
    """The slowest of the five openings is usually the first, when nothing is cached."""
    bots, page = f"{BOTS * times:,} bots", visit(browser, server, "machines")
    search = "(one('[type=search]').select(), type('{}'))".format
    steps = {
        f"A chat of 40 messages of {CHARACTERS * times:,} characters": ("go('chat/bot-0')", ".markdown"),
        f"A chat with {ROUTINES * times} routines beside it": ("go('chat/talker')", ".routine"),
        "All routines": ("go('routines')", ".routine"),
        f"An inbox of {INBOX * times:,} items": ("go('inbox')", ".ask"),
        f"A trace of {TURNS * times:,} turns": ("go('trace/turn0')", ".node"),
        "Activity": ("go('activity')", ".page .row"),
        f"Usage of {bots}": ("go('usage')", ".chart"),
        f"New room, {bots}": ("go('room')", ".choice"),
        f"New Agent, {bots}": ("go('bot')", ".advanced"),
        "A bot's settings": ("go('bot/talker')", ".switch"),
        "Settings": ("go('settings')", ".switch-row"),
        "Ctrl+K": ("one('.keys').click()", ".option"),
        "Searching the bots' names": (search("bot-1"), ".roster a.row"),
        "Searching all messages, with the pause after typing": (search("the worker"), ".hit"),
        "The same, two letters that none has": (search("qz"), ".roster p.empty"),
    }
    for label, (act, sign) in steps.items():
        delays = []
        for _ in range(5):
            delays.append(timed(page, act, f"one('{sign}')"))
            page.keyboard.press("Escape")
            page.get_by_role("searchbox").first.fill("")
            timed(page, "go('machines')", "one('h1')?.textContent === 'Machines'")
        report(label, delays, "ms")
    page.context.close()


def writing(browser, server, times):
    page, text = visit(browser, server, "chat/short"), passage(random.Random(3), CHARACTERS * times - 100)
    composer(page).focus()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.evaluate("(text) => navigator.clipboard.writeText(text)", text)
    pastes, uploads = [], []
    for _ in range(5):
        composer(page).clear()
        page.evaluate("addEventListener('paste', () => (window.pasted = time(() => {}, () => true)), true)")
        page.keyboard.press("Control+v")
        pastes.append(page.evaluate("pasted"))
    report(f"Pasting {len(text):,} characters", pastes, "ms")
    report("Typing one more", [timed(page, "type('a')", "true") for _ in range(RUNS)], "ms")
    for number in range(5):
        drop = f"""{{
          const dataTransfer = new DataTransfer();
          dataTransfer.items.add(new File([new Uint8Array({UPLOAD * times})], 'file{number}'));
          one('.chat').dispatchEvent(new DragEvent('drop', {{ dataTransfer }}));
        }}"""
        uploads.append(timed(page, drop, f"one('[title=\"Remove file{number}\"]')"))
    report(f"Attaching {UPLOAD * times >> 20} MB", uploads, "ms")
    page.context.close()


def reading_back(browser, server, times):
    """Then, with all that on the page, the processor time that another bot's turn costs it."""
    page, delays, costs = visit(browser, server, f"chat/{server.get('/rooms')['rooms'][0]['id']}"), [], []
    page.locator(".markdown").first.wait_for()
    oldest = "one('.message').dataset.entry"
    for _ in range(READ_BACK * times // 40):
        before = page.evaluate(oldest)
        delays.append(timed(page, "one('.thread').parentNode.scrollTo(0, 0)", f"{oldest} !== '{before}'"))
    report(f"An older page, reading back {READ_BACK * times:,} messages of a room", delays, "ms")
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def worked():
        page.wait_for_timeout(300)
        metrics = devtools.send("Performance.getMetrics")["metrics"]
        return next(1000 * one["value"] for one in metrics if one["name"] == "TaskDuration")

    server.ask("talker", "Wake up.")
    for _ in range(5):
        before = worked()
        server.ask("talker", "Hello.")
        costs.append(worked() - before)
    report("The page's processor time for another bot's turn", costs, "ms")
    page.context.close()


def streaming(browser, server, times, kind, opening, filler):
    """Numbered tokens at the start and at the end of a long reply, whose middle comes fast."""
    sent, length = [], CHARACTERS * times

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
        while written < length:
            time.sleep(SECONDS_A_TOKEN)
            written += len(piece := filler())
            yield piece
        yield from numbered()
        time.sleep(0.5)

    server.model.script = lambda _: Reply(reply())
    page = visit(browser, server, "chat/talker")
    page.evaluate("watchTokens()")
    say(page, "Write at length.")
    wait_for(lambda: len(sent) == 2 * TIMED_TOKENS, 60 * times)
    server.settle()
    delays = [shown - at for at, shown in zip(sent, page.evaluate("tokens"), strict=True)]
    report(f"Token on screen, start of {kind}", delays[:TIMED_TOKENS], "ms", 50)
    report(f"The same, after {length:,} characters", delays[TIMED_TOKENS:], "ms", 50)
    page.context.close()


def tokens(browser, server, times):
    chance = random.Random(11)

    def paragraphs():
        title, text, bold = (prose(chance, *words) for words in ((2, 5), (30, 60), (1, 3)))
        return f"\n## {title}\n\n{text} **{bold}**\n\n- `a`\n- b\n\n"

    def code():
        return f"def step(items):\n    return [item * {chance.random()} for item in items]  # scaled\n" * 4

    streaming(browser, server, times, "prose", "Here it is. ", paragraphs)
    streaming(browser, server, times, "one block of code", "```python\n", code)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, choices=range(1, 11), default=1, help="the usual size")
    times = parser.parse_args().times
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as server, chromium() as browser:
        furnish(server, times)
        print(f"{'':58} median    95%  worst")
        first_view(browser, server, times)
        switching(browser, server)
        for measure in (screens, writing, reading_back, tokens):
            measure(browser, server, times)


if __name__ == "__main__":
    main()
