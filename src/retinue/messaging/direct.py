"""`message_agent`: a `dm` turn for the target, then a `reply` or a `failure` turn for the sender."""

from __future__ import annotations

from functools import lru_cache

from ..errors import RetinueError
from ..hermes.backend import Prompt
from ..hermes.rpc import Params
from ..turns.core import Core
from ..turns.turn import OUTGOING, Turn, clip, is_remote
from . import wording
from .directory import Directory
from .handles import Handles

_REMOTE_BRIEFED = 100  # Any other still answers to its name.


def _asker(turn: Turn) -> str | None:
    """One on another machine follows only the request that it began, and no retry of it."""
    asker: str | None = next(reversed(turn.data.get("askers", [])), None)
    return None if asker and is_remote(asker) and "guest" not in turn.data else asker


@lru_cache(maxsize=32)
def _briefing(handles: Handles, bot: str) -> str:
    left_out = set(sorted(filter(is_remote, handles.teammates))[_REMOTE_BRIEFED:])
    listed = [teammate for name, teammate in handles.teammates.items() if name not in left_out]
    return wording.briefing(handles.teammates[bot], listed)


class Direct:
    """Each of the three carries `askers`: the bots that wait for a result, the nearest one last."""

    def __init__(self, core: Core, directory: Directory) -> None:
        self._core, self._directory = core, directory
        core.hooks.prompts |= {
            "dm": lambda turn: Prompt(wording.message(turn.author, turn.text)),
            "reply": lambda turn: Prompt(wording.reply(turn.author, turn.text, _asker(turn))),
            "failure": lambda turn: Prompt(wording.failure(turn.author, turn.data["reason"], turn.text)),
        }
        core.hooks.dressers.append(self._brief)
        core.hooks.tools["message_agent"] = self._send
        core.hooks.finished.append(self._report_back)

    def _brief(self, turn: Turn, prompt: Prompt) -> None:
        handles = self._directory.handles
        if turn.chat == turn.bot and turn.bot in handles.teammates:
            prompt.briefing = _briefing(handles, turn.bot)
            prompt.tools.append(wording.TOOL)

    def _send(self, turn: Turn, arguments: Params, call: str) -> Params:
        target, text = arguments.get("target"), arguments.get("message")
        if not (isinstance(target, str) and isinstance(text, str) and text.strip()):
            raise RetinueError("Give both `target` and `message`, as text.")
        name = self._recipient(turn, target)
        if name == turn.bot:
            raise RetinueError("That is you. Message a teammate, or just answer.")
        # Answering with the tool is a reply like any other, and must not ask for one in turn.
        answering = name == _asker(turn)
        askers = turn.data.get("askers", [])
        data = {"askers": askers[:-1] if answering else [*askers, turn.bot]}
        kind = "dm" if not answering else OUTGOING if is_remote(name) else "reply"
        with self._core.db.transaction():
            sent = self._queue(turn, name, kind, text, f"{turn.id}/{call}", data)
            if answering:
                self._core.queue.update(turn.id, note={"answered": True})
        note = "End your turn. Any reply arrives later as a new message."
        if answering:
            note = f"This is your answer to {name}. What else you say in this turn, only the person reads."
        return {"status": sent.state, "id": sent.id, "to": name, "note": sent.detail or note}

    def _recipient(self, turn: Turn, target: str) -> str:
        """An asker can be answered even if this machine has no way to reach the asker's."""
        asker, typed = _asker(turn), target.strip().removeprefix("@").casefold()
        if asker and is_remote(asker):
            bot, _, machine = asker.partition("@")
            unclaimed = typed == bot and bot not in self._directory.handles.teammates
            if unclaimed or typed in (asker, f"{bot}-{machine}", f"{machine}/{bot}"):
                return asker
        return self._directory.resolve(target)

    def _report_back(self, turn: Turn) -> None:
        """A remote asker's own machine does this, when it learns how the turn ended."""
        asker = _asker(turn)
        if (
            turn.kind != "dm"
            or not asker
            or is_remote(asker)
            or asker not in self._directory.handles.teammates
        ):
            return
        key, data = f"{turn.id}/result", {"askers": turn.data["askers"][:-1]}
        if turn.state in ("failed", "interrupted"):
            self._queue(turn, asker, "failure", turn.detail, key, data | {"reason": turn.reason})
        elif turn.reply and not turn.data.get("answered"):
            self._queue(turn, asker, "reply", clip(turn.reply), key, data)

    def _queue(self, cause: Turn, to: str, kind: str, text: str, key: str, data: Params) -> Turn:
        return self._core.queue.add(to, to, kind, f"@{cause.bot}", text, cause=cause, key=key, data=data)
