"""Replacing the path that a restored home used to have, wherever its bots would act on it."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from ..errors import RetinueError
from ..hermes import cron
from ..hermes.documents import edit_yaml, read_text, write_env
from ..hermes.profiles import CONFIG, ENV, META, SOUL, Profile
from ..hermes.session_edits import reword
from ..store.database import Database
from .archive import spellings

_TEXTS = (SOUL, "memories/*.md", "scripts/**/*", "skills/**/SKILL.md")


class Relocation:
    def __init__(self, former: Sequence[str], root: Path) -> None:
        self._root = root
        self._former = paths = sorted({*former} - {"", "/", *spellings(root)}, key=len, reverse=True)
        # `/srv/hermes` is no part of `/srv/hermes2`, `/srv/hermes.old` or `/mnt/srv/hermes`.
        self._pattern = re.compile(
            rf"(?:(?<![\w.~}}-])|(?<=\\n))(?:{'|'.join(map(re.escape, paths)) or '(?!)'})(?![\w-]|\.\w)"
        )

    def text(self, text: str) -> str:
        is_named = any(path in text for path in self._former)  # Much faster than the pattern.
        return self._pattern.sub(lambda _: str(self._root), text) if is_named else text

    def _change_values(self, document: object) -> None:
        if isinstance(document, dict | list):
            for key, value in list(document.items() if isinstance(document, dict) else enumerate(document)):
                if isinstance(value, str) and self._pattern.search(value):
                    document[key] = self.text(value)
                self._change_values(value)

    def _change_files(self, profile: Profile) -> None:
        home = profile.home
        for path in (path for pattern in _TEXTS for path in home.glob(pattern) if path.is_file()):
            with suppress(UnicodeError):  # A compiled program.
                text = path.read_bytes().decode()
                # Hermes' own skills speak of `~/.hermes`, and it stops updating one that has been changed.
                is_ours = path.name != "SKILL.md" or any(p[0] == "/" and p in text for p in self._former)
                if is_ours and (changed := self.text(text)) != text:
                    path.write_bytes(changed.encode())
        for path in (home / CONFIG, home / META):
            if self._pattern.search(read_text(path)):
                with edit_yaml(path) as document:
                    self._change_values(document)
        env = profile.env
        write_env(home / ENV, {name: self.text(env[name]) for name in env if self._pattern.search(env[name])})

    def _change_jobs(self, profile: Profile) -> None:
        """A routine's script also names the Python that runs Retinue, which may be another here."""
        home = profile.home
        scripts = set(home.glob("scripts/*"))
        for job in (jobs := cron.read_jobs(home)):
            if (script := home / "scripts" / job.hook_name) in scripts:
                script.write_text(cron.hook(self._root), encoding="utf-8")
        if jobs:
            self._change_values(stored := json.loads(read_text(cron.jobs_file(home)), strict=False))
            cron.jobs_file(home).write_text(json.dumps(stored, indent=2), encoding="utf-8")

    def _change_chats(self, profile: Profile, db: Database) -> None:
        """A bot would follow the paths in its history. The mirror must still know the changed rows."""
        chats = "chat IN (SELECT id FROM chats WHERE bot = ?)"
        if not self._former:
            return
        with db.transaction():
            for message in reword(profile.home, self.text):
                update = f"UPDATE seen_rows SET digest = ? WHERE id = ? AND {chats}"
                db.run(update, message.digest, message.id, profile.name)

    def change_entries(self, db: Database) -> None:
        """The web app offers the files that a reply names."""
        found = (
            "SELECT id, text FROM entries WHERE EXISTS (SELECT 1 FROM json_each(?) WHERE instr(text, value))"
        )
        with db.transaction():
            for id, text in db.rows(found, json.dumps(self._former)):
                db.run("UPDATE entries SET text = ? WHERE id = ?", self.text(text), id)

    def apply(self, profile: Profile, db: Database) -> list[str]:
        """Change one unpacked profile, and return what could not be changed."""
        problems = []
        for step in (self._change_files, self._change_jobs, partial(self._change_chats, db=db)):
            try:
                step(profile)
            except RetinueError as error:
                problems.append(str(error).replace(str(profile.root), str(self._root)))
        return problems
