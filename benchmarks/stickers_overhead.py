"""What the plugin costs a Hermes process: loading it, and its hooks in a Telegram turn.

python benchmarks/stickers_overhead.py
"""

import importlib
import json
import os
import statistics
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import psutil


def milliseconds(action):
    start = time.thread_time()
    action()
    return (time.thread_time() - start) * 1000


def measure(home):
    # Nothing listens on port 9, so the packs fail to load at once and no request leaves the machine.
    settings = {"setup": False, "api_base": "http://127.0.0.1:9"}
    config = {"plugins": {"entries": {"telegram-stickers": {"settings": settings}}}}
    (home / "config.yaml").write_text(json.dumps(config))
    os.environ.update(HERMES_HOME=str(home), TELEGRAM_BOT_TOKEN="1:benchmark", TELEGRAM_ALLOWED_USERS="11")

    # What a gateway has loaded before it comes to plugins. Hermes reads its home at import.
    for module in (
        "hermes_cli.commands",
        "hermes_cli.config",
        "agent.secret_scope",
        "tools.registry",
        "gateway.config",
        "httpx",
    ):
        importlib.import_module(module)
    from gateway.session_context import set_session_vars
    from hermes_cli.plugins import PluginContext, PluginManager, PluginManifest

    manager, process = PluginManager(), psutil.Process()
    context = PluginContext(PluginManifest(name="telegram-stickers"), manager)
    before = process.memory_info().rss
    loading = milliseconds(lambda: importlib.import_module("telegram_stickers").register(context))
    print(f"loading: {loading:.1f} ms, {(process.memory_info().rss - before) / 2**20:.1f} MB")

    def call(hook, **arguments):
        return manager._hooks[hook][0](platform="telegram", session_id="s", **arguments)

    def turn():
        source = SimpleNamespace(platform=SimpleNamespace(value="telegram"), chat_id="11")
        call("pre_gateway_dispatch", event=SimpleNamespace(source=source, raw_message=None, text="hello"))
        assert "Stickers:" in call("pre_llm_call", sender_id="11", user_message="I got the job! " * 10)
        call(
            "post_api_request", assistant_message=SimpleNamespace(content="Well done! " * 50, tool_calls=None)
        )
        call("transform_llm_output", response_text="Well done! " * 50)
        call("on_session_end")

    times = []
    for number in range(1, 2001):
        set_session_vars(platform="telegram", chat_id="11", session_key="key", message_id=str(number))
        times.append(milliseconds(turn))
    print(f"all hooks, first turn: {times[0]:.1f} ms")
    print(
        f"later turns: median {statistics.median(times):.2f} ms, 95th percentile {sorted(times)[1900]:.2f} ms"
    )

    from telegram_stickers.picking.terms import query_terms

    query_terms("angry cool face mood smile thumb верю мне очень смешно 开心")
    print(f"in use, word table read: {(process.memory_info().rss - before) / 2**20:.1f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        measure(Path(folder))
