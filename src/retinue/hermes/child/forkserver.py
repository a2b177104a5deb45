"""The fork server: loads once what every bot would load alike, and forks a worker for each.

A request is one packet on standard input, with a pipe for its answers and the worker's three streams.
"""

from __future__ import annotations

import ctypes
import importlib
import json
import os
import signal
import socket
import sys
import tempfile
from pathlib import Path
from typing import Any

from . import fork_rehearsal, installs, tuning
from .fork_preload import Preload

Request = dict[str, Any]


def main() -> None:
    preload = Preload()
    request, answers = _serve(preload)
    _answer(answers, pid=os.getpid())
    _become_worker(request)
    methods = {}
    if not preload.loaded:  # This is the stock backend's rehearsal.
        tuning.install(learning=True)
        methods["retinue.notes"] = fork_rehearsal.note_taker(preload.is_hermes)
    if "rehearsal" in request:
        fork_rehearsal.stage(Path(request["rehearsal"]))
    else:
        installs.release_hold()
    streams = os.dup(0), os.dup(1)

    def check_profile() -> None:
        """The profile's settings are loaded by now, and no request has been read."""
        if fallback_reason := preload.fallback_reason() or (request.get("plugins") and preload.rebinding()):
            _answer(answers, **fallback_reason)
            os.dup2(streams[0], 0)
            os.dup2(streams[1], 1)
            os.execve(request["stock"][0], request["stock"], request["env"])
        for descriptor in (answers, *streams):
            os.close(descriptor)

    importlib.import_module(f".{request['script']}", __package__).main(check_profile, **methods)


def _answer(pipe: int, **answer: object) -> None:
    os.write(pipe, json.dumps(answer).encode() + b"\n")


def _serve(preload: Preload) -> tuple[Request, int]:
    """Returns only in a new worker."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel then reaps the workers.
    with socket.socket(fileno=os.dup(0)) as requests:
        while (packet := socket.recv_fds(requests, 1 << 20, 4))[0]:
            request, (answers, *streams) = json.loads(packet[0]), packet[1]
            os.set_inheritable(answers, False)
            if "load" in request:
                _answer(answers, problem=preload.load(Path(request["load"]), request["libraries"]))
            elif preload.outdated() or preload.add(request.get("libraries", ())):
                break
            elif os.fork() == 0:
                for number, stream in enumerate(streams):
                    os.dup2(stream, number)
                    os.close(stream)
                return request, answers
            for descriptor in packet[1]:
                os.close(descriptor)
    os._exit(0)


def _become_worker(request: Request) -> None:
    """Leave this process as starting a program would."""
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.chdir(request["cwd"])
    if processes := sys.modules.get("multiprocessing.process"):  # It notes the directory at import.
        vars(processes)["ORIGINAL_DIR"] = str(Path.cwd())
    # Other processes see the environment that the fork server began with, and find a worker by its mark.
    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_void_p
    shown, mark = getenv(request["mark"].encode()), request["env"][request["mark"]].encode() + b"\0"
    ctypes.memmove(shown, mark, min(len(mark), len(ctypes.string_at(shown))))
    os.environ.clear()
    os.environ.update(request["env"])
    tempfile.tempdir = None
