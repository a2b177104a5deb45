"""Transcribes the audio files that the owner attaches."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from ..errors import HermesError, RetinueError
from ..hermes.home import Home
from ..hermes.profiles import MAIN, Profile
from ..identifiers import BotName
from ..text import one_line
from ..turns.payloads import Attachment, is_audio
from ..turns.turn import clip
from ..workers.starter import Starter
from .uploads import Uploads

_SECONDS = 600


def _not_set_up(profile: Profile) -> str:
    hermes = "hermes" if profile.name == MAIN else f"hermes -p {profile.name}"
    return (
        "Hermes has no speech-to-text service that it can use. Choose one with "
        f"`{hermes} config set stt.provider openai` (or `groq`) and add its key, "
        "or install `faster-whisper` for `local`."
    )


class Voice:
    def __init__(self, home: Home, starter: Starter, uploads: Uploads) -> None:
        self._home, self._starter, self._uploads = home, starter, uploads
        self._running: dict[str, asyncio.Task[Attachment]] = {}

    async def transcribe(self, id: str, bot: BotName) -> Attachment:
        """The upload with its transcript, which is made only once, or with the reason why it has none."""
        if not is_audio((file := self._uploads.describe(id)).name):
            raise RetinueError(f"{file.name} is not audio. Give an MP3, M4A, WAV, OGG or WebM file.")
        if file.transcript:
            return file
        if id not in self._running:
            self._running[id] = task = asyncio.create_task(self._transcribe(file, self._profile(bot)))
            task.add_done_callback(lambda _: self._running.pop(id))
        return await asyncio.shield(self._running[id])

    async def transcribe_all(
        self, text: str, files: Sequence[Attachment], bot: BotName
    ) -> tuple[Attachment, ...]:
        """A message goes without a transcript if it has a text, such as "Convert this to WAV"."""
        done = tuple([await self.transcribe(file.id, bot) if is_audio(file.name) else file for file in files])
        if not text and all(file.problem for file in done):
            raise RetinueError(f"{done[0].name} was not transcribed. {done[0].problem}")
        return done

    def _profile(self, bot: BotName) -> Profile:
        """Profiles inherit nothing, so a bot without settings for speech uses the main profile's."""
        own = self._home.profile(bot) if bot and not bot.is_remote else None
        return own if own and own.config.get("stt") else self._home.main

    async def _transcribe(self, file: Attachment, profile: Profile) -> Attachment:
        path = str(self._uploads.path(file.id))
        try:
            result = await self._starter.ask(profile, "speech.transcribe", seconds=_SECONDS, path=path)
        except HermesError as error:
            return self._uploads.note_speech(replace(file, problem=str(error)))
        if text := clip(result["text"].strip()):
            return self._uploads.note_speech(replace(file, transcript=text, problem=None))
        problem = "No speech was heard in it. Record it again."
        if not result["is_set_up"]:
            problem = _not_set_up(profile)
        elif failure := one_line(profile.secrets.hide(result["error"]))[:400]:
            problem = f"Hermes' speech-to-text reports: {failure}"
        return self._uploads.note_speech(replace(file, problem=problem))
