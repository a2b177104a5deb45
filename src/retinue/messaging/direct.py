"""`message_agent`: a direct message for a teammate, or an answer for the bot that asked."""

from __future__ import annotations

from dataclasses import replace

from ..bots.directory import Directory
from ..errors import NotFound, RetinueError
from ..hermes.backend import Prompt
from ..hermes.rpc import Params
from ..hermes.sessions import MESSAGE_SENT
from ..identifiers import Author, BotName
from ..turns.core import Core
from ..turns.payloads import Attachment, BotMessage, DirectMessage
from ..turns.states import Reason, State
from ..turns.tasks import Task
from ..turns.turn import Origin, Source, Trust, Turn, check_length
from . import wording
from .delegation import note_answered
from .files import SharedFiles
from .team_list import TeamList

_CHOICES = 100


def _paths(typed: object) -> list[str]:
    """Models also give one path in place of a list."""
    paths = [typed] if typed and isinstance(typed, str) else typed or []
    if not isinstance(paths, list) or not all(isinstance(path, str) for path in paths):
        raise RetinueError("Give `files` as a list of paths.")
    return paths


class DirectMessages:
    def __init__(self, core: Core, directory: Directory, files: SharedFiles) -> None:
        self._core, self._directory, self._files = core, directory, files
        self._team_list = TeamList(core, directory)
        core.prompts.register(DirectMessage, self._prompt)
        core.prompts.add_filter(self._brief)
        core.prompts.add_tool("message_agent", self._call)

    def _prompt(self, turn: Turn, message: DirectMessage) -> Prompt:
        return Prompt(wording.message(turn.author, turn.text, self._files.listed(message.files)))

    def _brief(self, turn: Turn, prompt: Prompt) -> None:
        if turn.bot in self._directory.handles.teammates and not turn.chat.room:
            prompt.tools.append(wording.TOOL)
            self._team_list.add_to(prompt, turn.bot)

    def _call(self, turn: Turn, arguments: Params, call: str) -> Params:
        target, text = arguments.get("target"), arguments.get("message")
        if not (isinstance(target, str) and isinstance(text, str) and text.strip()):
            raise RetinueError("Give both `target` and `message`, as text.")
        if turn.reason is Reason.DELETED:
            raise RetinueError("You have been deleted.")
        check_length(text)
        task = self._core.task_of(turn)
        if (name := self._recipient(task.asker, target)) == turn.bot:
            raise RetinueError("That is you. Message a teammate, or just answer.")
        paths = _paths(arguments.get("files"))
        files = self._files.chosen(task, paths) if paths else self._files.made_for(task, text)
        if name == task.asker:
            receipt = self._answer(task, turn, text, files)
        else:
            receipt = self._send(task, turn, name, text, files, f"{turn.id}/{call}")
        goes_on = str(arguments.get("continue_turn")).lower() == "true"
        return receipt if goes_on else receipt | {"closing": MESSAGE_SENT}

    def _send(
        self, task: Task, turn: Turn, to: BotName, text: str, files: tuple[Attachment, ...], key: str
    ) -> Params:
        queue, first = self._core.queue, task.first
        askers = first.payload.askers if isinstance(first.payload, BotMessage) else ()
        message, origin = DirectMessage(files, (*askers, turn.bot)), Origin(Source.BOT, Trust.TEAM)
        sent = queue.add(to, to, message, origin, Author.of_bot(turn.bot), text, cause=turn, key=key)
        if sent.is_open and to not in (waiting_for := first.progress.waiting_for):
            queue.note(first.id, progress=replace(first.progress, waiting_for=(*waiting_for, to)))
        note_answered(self._core, task)
        note = sent.detail or "You are woken when the answers have come."
        return {"status": sent.state, "id": sent.id, "to": to, "note": note}

    def _answer(self, task: Task, turn: Turn, text: str, files: tuple[Attachment, ...]) -> Params:
        """A message to the asker is an answer like any other, and must not ask for one in turn."""
        before = turn.progress
        text = "\n\n".join(filter(None, [before.answer, text]))
        progress = replace(before, answer=text, answer_files=before.answer_files + files)
        self._core.queue.note(turn.id, progress=progress)
        note_answered(self._core, task)
        when = "when nothing is outstanding" if task.outstanding else "when this turn ends"
        note = f"This is your answer, and goes {when}. What else you say in this turn, only the person reads."
        return {"status": State.QUEUED, "id": task.result_id, "to": task.asker, "note": note}

    def _recipient(self, asker: BotName | None, target: str) -> BotName:
        """An asker can be answered even if this machine has no way to reach the asker's."""
        typed = target.strip().removeprefix("@").casefold()
        teammates = self._directory.handles.teammates
        if asker and asker.is_remote:
            bot, machine = asker.profile, asker.machine
            if (typed == bot and bot not in teammates) or typed in (
                asker,
                f"{bot}-{machine}",
                f"{machine}/{bot}",
            ):
                return asker
        try:
            return self._directory.resolve(target)
        except NotFound:
            choices = ", ".join(sorted(list(teammates)[:_CHOICES]))
            raise NotFound(f"There is no bot {target[:100]!r}. Use one of: {choices}.") from None
