"""A whole team in this process, with a fake executor in place of Hermes' workers."""

import asyncio
import os
import shutil
from contextlib import AsyncExitStack, contextmanager
from unittest import mock

from retinue.errors import StorageUnavailable
from retinue.hermes.home import HermesInfo, Home
from retinue.paths import database_file
from retinue.store.database import Database
from retinue.team import Team
from retinue.turns.dispatcher import Executor
from retinue.turns.entries import Entry, Role
from retinue.turns.queue import TURN_FINISHED
from retinue.turns.states import State
from retinue.turns.turn import CUT_OFF, STOPPED, Ending

NO_HERMES = HermesInfo("0", 1 << 30, 1 << 30, "", [], [], [], [], [], [])


class FakeExecutor(Executor):
    """Starts every turn at once, and lets it run until the test ends it."""

    def __init__(self, context, starts):
        super().__init__()
        self._core, self._refresh_bots, self._starts = context.core, context.refresh_bots, starts
        self.prompts = {}  # Of the running turns, by id.
        self._core.events.on(TURN_FINISHED, self._on_finished)

    def _on_finished(self, turn):
        self._core.db.after_commit(lambda: self.prompts.pop(turn.id, None))

    def accepts(self, turn):
        return not turn.bot.is_remote

    def is_running(self, turn):
        return turn.id in self.prompts

    def start(self, turns):
        if turns and self._refresh_bots():
            return self.notify_ready()
        for turn in turns:
            with self._core.db.transaction():
                prompt = self._core.prompts.build(turn)
                self._core.queue.set_state(turn.id, State.RUNNING)
                self._core.entries.show_prompt(turn)
            self.prompts[turn.id] = prompt
            self._starts.append(turn.id)
        return None

    async def stop(self, chosen):
        for turn in filter(chosen, map(self._core.turns.get, list(self.prompts))):
            self._core.db.eventually(lambda id=turn.id: self._core.queue.finish(id, STOPPED))

    def recover(self, turn):
        self._core.queue.finish(turn.id, CUT_OFF)

    async def close(self):
        """It ends no turn, so to the next team this was a crash."""


class LocalTeam:
    """Each method runs the event loop until nothing more happens."""

    def __init__(self, root, *bots):
        self.root, self.starts = root, []
        self._runner = asyncio.Runner()
        root.mkdir(exist_ok=True)
        for name in bots:
            self.add_profile(name)
        self.start()

    def run(self, function, *arguments):
        async def call():
            try:
                result = function(*arguments)
                return await result if asyncio.iscoroutine(result) else result
            finally:
                for _ in range(30):
                    await asyncio.sleep(0)

        return self._runner.run(call())

    def start(self):
        async def serve(started):
            def executor(context):
                self.executor = FakeExecutor(context, self.starts)
                return self.executor

            async with AsyncExitStack() as stack:
                stack.callback((db := Database(database_file(self.root))).close)
                db._connection.execute("PRAGMA synchronous = OFF")
                with mock.patch.dict(os.environ, RETINUE_WORKERS="stock"):  # This starts no fork server.
                    self.team = Team(db, Home(self.root, NO_HERMES), local_executor=executor)
                self.core = self.team.core
                await stack.enter_async_context(self.team.running())
                started.set()
                await self._ending.wait()

        async def begin():
            self._ending, started = asyncio.Event(), asyncio.Event()
            self._serving = asyncio.create_task(serve(started))
            await asyncio.wait(
                [self._serving, asyncio.create_task(started.wait())], return_when="FIRST_COMPLETED"
            )
            if self._serving.done():
                self._serving.result()

        self.run(begin)

    def crash(self):
        async def end():
            self._ending.set()
            await self._serving

        self.run(end)

    def restart(self):
        self.crash()
        self.start()

    def close(self):
        if not self._serving.done():
            self.crash()
        self._runner.close()

    def settle(self):
        """Do now what the server does every few seconds."""
        self.run(self.team.roster.scan)
        self.run(self.team.delegation.check)
        self.run(self.team.dispatcher.check)
        assert not self._serving.done(), self._serving.exception()

    @contextmanager
    def full_disk(self):
        """Every commit fails, as it does on a full disk."""
        db = self.core.db
        execute = db._execute

        def failing(sql, values=()):
            if sql == "COMMIT":
                raise StorageUnavailable("The disk is full.")
            return execute(sql, values)

        with mock.patch.object(db, "_execute", failing):
            yield

    def add_profile(self, name, title=None):
        (home := self.root / "profiles" / name).mkdir(parents=True)
        (home / "config.yaml").write_text("model: scripted\n")
        if title:
            (home / "profile.yaml").write_text(f"display_name: {title}\n")

    def delete_profile(self, name):
        shutil.rmtree(self.root / "profiles" / name)

    def rename_profile(self, old, new):
        (self.root / "profiles" / old).rename(self.root / "profiles" / new)

    def send(self, chat, text, attachments=(), key=None):
        return self.now(self.run(self.team.conversations.send, chat, text, list(attachments), key))

    def now(self, turn):
        return self.core.turns.get(turn.id)

    def running(self, bot=None):
        return [turn for turn in map(self.core.turns.get, self.executor.prompts) if bot in (None, turn.bot)]

    def prompt(self, turn):
        return self.executor.prompts[turn.id]

    def finish(self, turn, ending):
        def end():
            with self.core.db.transaction():
                if ending.reply:
                    now = self.now(turn)
                    self.core.entries.add(
                        Entry(now.chat, Role.ASSISTANT, f"@{now.bot}", ending.reply, turn.id)
                    )
                self.core.queue.finish(turn.id, ending)

        self.run(end)

    def reply(self, turn, text):
        self.finish(turn, Ending.done(text))

    def message_agent(self, turn, target, text, **more):
        """The turn that the tool call has queued. An answer to the asker is not queued yet."""

        def call():
            with self.core.db.transaction():
                arguments = {"target": target, "message": text, **more}
                return self.core.prompts.tool("message_agent")(self.now(turn), arguments, os.urandom(4).hex())

        return self.core.turns.find(self.run(call)["id"])

    def stored_text(self):
        """Every byte of the database's files."""
        return b"".join(path.read_bytes() for path in self.root.glob("retinue/retinue.db*")).decode("latin-1")
