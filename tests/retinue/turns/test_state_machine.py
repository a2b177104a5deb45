"""Whatever happens in whatever order, no turn is lost, run twice, or left started with no executor."""

import itertools
import tempfile
from contextlib import suppress
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from retinue.errors import Conflict, StorageUnavailable
from retinue.rooms.service import NewRoom
from retinue.turns.states import OPEN, RETRYABLE, STARTED, Reason, State
from retinue.turns.tasks import is_gathered
from retinue.turns.turn import Ending
from tests.support.in_process import LocalTeam

NAMES = ("a", "b", "c", "d")
pick = st.integers(0, 1000)


def one_of(choices, number):
    return list(choices)[number % len(choices)]


class Turns(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.local = LocalTeam(Path(self.folder.name), "a", "b", "c")
        self.numbers = itertools.count(1)
        self.bots = {name: next(self.numbers) for name in ("a", "b", "c")}  # Each bot's number is its budget.
        self.sent = {}  # The number of the bot that each of the owner's turns was for.
        self.deleted = set()
        for name in self.bots:
            self.give_budget(name)
        self.local.run(self.local.core.settings.change, {"max_turns": 9})
        self.room = self.local.run(
            self.local.team.room_service.create, NewRoom(name="R", members=["a", "b"])
        ).id

    def teardown(self):
        self.local.close()
        self.folder.cleanup()

    @property
    def turns(self):
        return self.local.core.turns.in_states(*State)

    def give_budget(self, name):
        self.local.settle()
        assert self.local.core.budgets.daily(name).tokens is None, "a new bot has inherited a budget"
        self.local.run(self.local.core.budgets.set_daily, name, self.bots[name], None)

    @precondition(lambda self: self.bots)
    @rule(which=pick)
    def send(self, which):
        name = one_of(self.bots, which)
        self.sent[self.local.send(name, f"secret-of-{self.bots[name]}.").id] = self.bots[name]

    @precondition(lambda self: self.local.team.rooms.find(self.room).members)
    @rule()
    def post(self):
        self.local.send(self.room, "What now?")

    @precondition(lambda self: self.local.running() and self.bots)
    @rule(which=pick, other=pick)
    def ask_a_teammate(self, which, other):
        turn = one_of(self.local.running(), which)
        if (name := one_of(self.bots, other)) != turn.bot and not turn.chat.room:
            self.local.message_agent(turn, name, "Could you?")

    @precondition(lambda self: self.local.running())
    @rule(
        which=pick,
        ending=st.sampled_from([Ending.done("Yes."), Ending.done(), Ending.failed(Reason.AUTH, "No.")]),
    )
    def end(self, which, ending):
        self.local.finish(one_of(self.local.running(), which), ending)

    @precondition(lambda self: self.bots)
    @rule(which=pick)
    def stop(self, which):
        stopped = self.local.run(self.local.team.conversations.stop, one_of(self.bots, which))
        assert not [turn for turn in self.turns if turn.request in stopped and turn.is_open]

    @precondition(lambda self: self.local.running())
    @rule(which=pick)
    def stop_one_task(self, which):
        team, turn = self.local.team, one_of(self.local.running(), which)
        self.local.run(lambda: team.dispatcher.stop_turns(team.delegation.abandon(turn)))

    @precondition(lambda self: self.local.running() and self.bots)
    @rule(which=pick)
    def ask_everyone_and_wait(self, which):
        if not (turn := one_of(self.local.running(), which)).chat.room:
            for name in sorted(self.bots.keys() - {turn.bot}):
                self.local.message_agent(turn, name, "Could you?")
            self.local.reply(turn, "")

    @rule(which=pick)
    def retry(self, which):
        if ended := [turn for turn in self.turns if turn.state in RETRYABLE]:
            with suppress(Conflict):
                first = self.local.run(self.local.core.queue.retry, (turn := one_of(ended, which)).id)
                assert self.local.run(self.local.core.queue.retry, turn.id).id == first.id

    @rule(which=pick)
    def lift_limit(self, which):
        if held := [turn for turn in self.turns if turn.state is State.HELD]:
            self.local.run(self.local.core.allow_more, turn := one_of(held, which))
            assert self.local.now(turn).state is not State.HELD or len(held) > 9

    def change_profiles(self, change, while_down):
        if while_down:
            self.local.crash()
        change()
        if while_down:
            self.local.start()
        self.local.settle()

    @precondition(lambda self: self.bots)
    @rule(which=pick, while_down=st.booleans(), replaced=st.booleans())
    def delete(self, which, while_down, replaced):
        name = one_of(self.bots, which)
        unfinished = [turn for turn in self.turns if turn.bot == name and turn.is_open]

        def change():
            self.local.delete_profile(name)
            if replaced:
                self.local.add_profile(name)

        self.change_profiles(change, while_down)
        assert {self.local.now(turn).reason for turn in unfinished} <= {Reason.DELETED}
        self.deleted.add(self.bots.pop(name))
        if replaced:
            self.bots[name] = next(self.numbers)
            assert self.local.core.entries.page(name, None, 10) == ([], False)
            self.give_budget(name)

    @precondition(lambda self: self.bots)
    @rule(which=pick, new=st.sampled_from(NAMES), while_down=st.booleans())
    def rename(self, which, new, while_down):
        """Renaming to a name that is taken swaps the two."""
        old, rename = one_of(self.bots, which), self.local.rename_profile
        members = [self.bots[name] for name in self.local.team.rooms.find(self.room).members]
        if new not in self.bots:
            self.change_profiles(lambda: rename(old, new), while_down)
            self.bots[new] = self.bots.pop(old)
        elif new != old:
            self.change_profiles(lambda: [rename(old, "x"), rename(new, old), rename("x", new)], while_down)
            self.bots[new], self.bots[old] = self.bots[old], self.bots[new]
        assert [self.bots[name] for name in self.local.team.rooms.find(self.room).members] == members

    @rule(name=st.sampled_from(NAMES))
    def create(self, name):
        if name not in self.bots:
            self.local.add_profile(name)
            self.bots[name] = next(self.numbers)
            self.give_budget(name)

    @rule()
    def crash_and_restart(self):
        running = self.local.running()
        self.local.restart()
        assert {self.local.now(turn).state for turn in running} <= {State.INTERRUPTED}

    @precondition(lambda self: self.bots)
    @rule(which=pick, action=st.sampled_from(["send", "end", "delete"]))
    def meet_a_full_disk(self, which, action):
        """What cannot be saved leaves no trace, and goes through later."""
        name, before = one_of(self.bots, which), (self.turns, dict(self.local.team.roster.bots))
        with self.local.full_disk(), suppress(StorageUnavailable):
            if action == "send":
                self.local.send(name, "Lost.")
            elif action == "end" and self.local.running():
                self.local.reply(one_of(self.local.running(), which), "Lost.")
            elif action == "delete":
                self.local.delete_profile(name)
                self.deleted.add(self.bots.pop(name))
                self.local.settle()
        assert (self.turns, dict(self.local.team.roster._bots)) == before

    def check_delegation(self, request):
        for task in self.local.core.tasks(request).all:
            if task.first.bot not in self.bots or self.local.core.turns.is_erased(task.first.id):
                continue
            assert set(task.first.progress.waiting_for) == {one.first.bot for one in task.outstanding}
            assert task.is_finished or any(one.active for one in task.with_descendants()), "it is stuck"
            assert len(task.results) <= 1
            assert not task.results or task.is_finished, "it answered while it waited"

    @invariant()
    def all_is_in_order(self):
        self.local.settle()
        core, turns = self.local.core, self.turns
        by_id = {turn.id: turn for turn in turns}
        started = [turn for turn in turns if turn.state in STARTED]
        assert {turn.id for turn in started} == self.local.executor.prompts.keys()
        assert len({turn.chat for turn in started}) == len(started), "two turns run in one chat"
        queued = [turn for turn in turns if turn.state is State.QUEUED and not is_gathered(turn)]
        assert {turn.chat for turn in queued} <= {turn.chat for turn in started}
        assert {turn.bot for turn in turns if turn.state in OPEN} <= self.bots.keys()
        assert len(set(self.local.starts)) == len(self.local.starts), "a turn ran twice"
        assert self.local.team.roster.bots.keys() == {"default", *self.bots}
        for name, number in self.bots.items():
            assert core.budgets.daily(name).tokens == number
            ours = [id for id in self.sent if self.sent[id] == number]
            assert {by_id[id].bot for id in ours} <= {name}
            assert [id for id in self.local.starts if id in ours] == [
                id for id in ours if id in self.local.starts
            ]
        for request in {turn.request for turn in turns}:
            self.check_delegation(request)
        stored = self.local.stored_text()
        assert not [number for number in self.deleted if f"secret-of-{number}." in stored]


Turns.TestCase.settings = settings(max_examples=25, stateful_step_count=40)
TestTurns = Turns.TestCase
