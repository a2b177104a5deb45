"""Runs the one function that standard input names, and prints its result as JSON."""

from __future__ import annotations

import importlib
import json
import os
import sys


def main() -> None:
    request = json.load(sys.stdin)
    output = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Hermes prints as it works.
    if home := request.get("move_to"):
        os.environ["HERMES_HOME"] = home
    module, name = request["function"].split(".")
    try:
        function = getattr(importlib.import_module(f".{module}", __package__), name)
        answer = {"result": function(**request["arguments"])}
    except (Exception, SystemExit) as error:  # noqa: BLE001 - the process ends here
        answer = {"error": " ".join(f"Hermes reports: {error or type(error).__name__}".split())}
    json.dump(answer, output, default=str)
    output.flush()
    # Hermes leaves threads behind that would delay the exit.
    os._exit(0)
