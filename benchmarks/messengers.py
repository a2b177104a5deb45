"""How long a Telegram message takes through Retinue, beside a stock Hermes gateway in the same run.

python -m benchmarks.messengers [--messages 40]

Both talk to the tests' Bot API and to a scripted model on loopback, and take turns. The figures include the
pause in which Hermes' adapter waits for a second part of the message.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from retinue.scripted.home import write_offline_home
from tests.support.hermes import HERMES, scratch_environment, wait_for
from tests.support.server import quiet_config, serving
from tests.telegram_stickers.fake_telegram import OTHER_TOKEN, OWNER, TOKEN, FakeTelegram

WARM_UP = 3
SECONDS_BETWEEN_MESSAGES = 1  # What follows an answer, in either, must not slow the next message.


def telegram_config(telegram):
    # 0.19.0 looks Telegram's addresses up unless it is given one, which is never dialled here.
    return {
        "platforms": {
            "telegram": {"extra": {"base_url": f"{telegram.url}/bot", "fallback_ips": ["100.64.0.1"]}}
        }
    }


@contextmanager
def stock_gateway(home, telegram, model):
    write_offline_home(home, quiet_config(model.url) | telegram_config(telegram))
    variables = {"BOT_TOKEN": OTHER_TOKEN, "ALLOWED_USERS": OWNER, "HOME_CHANNEL": OWNER}
    (home / ".env").write_text("".join(f"TELEGRAM_{name}={value}\n" for name, value in variables.items()))
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    process = subprocess.Popen([HERMES, "gateway", "run"], env=scratch_environment(home), cwd=home, **quiet)
    try:
        bot = telegram.bots[OTHER_TOKEN].id
        wait_for(lambda: any((call.bot, call.method) == (bot, "getUpdates") for call in telegram.calls), 150)
        yield
    finally:
        process.kill()
        process.wait()


def exchange(telegram, model, token, word):
    """The milliseconds from the update to the model's request, and from its answer to `sendMessage`."""
    model.script = lambda request: word
    began = time.time()
    telegram.receive(OWNER, f"say {word}", token=token)
    sent = wait_for(lambda: [call for call in telegram.calls if call.parameters.get("text") == word], 120)[0]
    # The model answers at once and in one piece, so its last token is as old as the request.
    asked = next(request.at for request in model.requests if f"say {word}" in request.prompt)
    time.sleep(SECONDS_BETWEEN_MESSAGES)
    return (asked - began) * 1000, (sent.at - asked) * 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=40)
    messages, times = parser.parse_args().messages, {TOKEN: [], OTHER_TOKEN: []}
    with tempfile.TemporaryDirectory() as folder, FakeTelegram() as telegram, serving(Path(folder)) as server:
        server.add_profile("alice", telegram_config(telegram))
        server.request("PUT", "/bots/alice/telegram", owner=True, token=TOKEN, users=[OWNER])
        wait_for(lambda: server.get("/bots/alice/channels")["telegram"]["state"] == "connected", 150)
        (other := Path(folder, "stock")).mkdir()
        with stock_gateway(other / "hermes", telegram, server.model):
            for number in range(WARM_UP + messages):
                for index, (token, taken) in enumerate(times.items()):
                    taken.append(exchange(telegram, server.model, token, f"word{number}x{index}"))
    print(f"Median (and 90th percentile) of {messages} messages, in ms")
    print(f"{'':32}{'Retinue':>14}{'Stock':>14}{'Difference':>12}")
    for column, name in enumerate(("Update to model request", "Last token to sendMessage")):
        ours, stock = (sorted(pair[column] for pair in taken[WARM_UP:]) for taken in times.values())
        cells = (f"{statistics.median(one):.0f} ({one[len(one) * 9 // 10]:.0f})" for one in (ours, stock))
        difference = statistics.median(ours) - statistics.median(stock)
        print(f"{name:32}{''.join(f'{cell:>14}' for cell in cells)}{difference:>+12.0f}")


if __name__ == "__main__":
    main()
