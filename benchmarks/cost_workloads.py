"""What the person asks of the team in `cost.py`, and the work that each request takes."""

import itertools
import random
from dataclasses import dataclass, field
from pathlib import Path

BOTS = {
    "lead": "Plans the person's work and hands it to the others",
    "researcher": "Reads the web and reports what it finds",
    "coder": "Writes and tests the team's code",
    "writer": "Drafts and edits text",
    "ops": "Looks after servers and schedules",
}
_WORDS = "the a and of report build meeting draft invoice check server plan price release customer".split()  # noqa: SIM905


def prose(characters, seed=0):
    chance = random.Random(seed)
    lines = (" ".join(chance.choices(_WORDS, k=12)) for _ in range(characters // 60 + 1))
    return "\n".join(lines)[:characters]


@dataclass
class Job:
    """One request to one bot."""

    id: int
    bot: str
    steps: list = field(default_factory=list)  # Its tool calls, in order, as (name, arguments).
    asks: list = field(default_factory=list)  # The jobs that it hands to teammates, after its steps.
    answer: int = 500  # Characters.
    question: int = 150
    rereads: tuple | None = None  # An earlier step whose whole output the answer needs.
    routine: bool = False
    asker: "Job | None" = None

    @property
    def text(self):
        return f"[job {self.id}] {prose(self.question, self.id)}".replace("\n", " ")


class Workload:
    """Jobs at given minutes. What their tools read is written to `folder`."""

    def __init__(self, folder, seed=0):
        self.folder, self.chance = Path(folder), random.Random(seed)
        self.jobs, self.schedule, self.pages = {}, [], {bot: [] for bot in BOTS}
        self._numbers = itertools.count(1)

    def job(self, bot, steps=(), asks=(), **more):
        job = Job(next(self._numbers), bot, list(steps), list(asks), **more)
        for asked in asks:
            asked.asker = job
        self.jobs[job.id] = job
        return job

    def at(self, day, hour, *jobs, apart=2):
        """The jobs follow each other `apart` minutes apart."""
        start = (day * 24 + hour) * 60
        self.schedule += [(start + number * apart, job) for number, job in enumerate(jobs)]
        self.schedule.sort(key=lambda entry: entry[0])

    def _file(self, fewest, most):
        path = self.folder / f"{(number := next(self._numbers))}.txt"
        half = self.chance.randint(fewest, most) // 2
        path.write_text(f"{prose(half, number)}\nMiddle of {path.name}.\n{prose(half, -number)}\n")
        return str(path)

    def output(self, fewest, most):
        return "terminal", {"command": f"cat {self._file(fewest, most)}"}

    def chat(self, bot):
        return self.job(bot, answer=self.chance.randint(200, 900))

    def research(self, bot, pages, size=(8_000, 24_000)):
        """A search, then pages. With no network, the terminal prints them."""
        read = [self.output(*size) for _ in range(pages)]
        self.pages[bot] += read
        return self.job(bot, [self.output(1_500, 3_000), *read], answer=1_500)

    def follow_up(self, bot):
        """A question about a detail of the last page that the bot has read."""
        return self.job(bot, rereads=self.pages[bot][-1])

    def coding(self, bot, files):
        steps = []
        for _ in range(files):
            path = self._file(3_000, 10_000)
            change = {"path": path, "old_string": "Middle of", "new_string": f"{prose(300)}\nCentre of"}
            steps += [("read_file", {"path": path}), ("patch", change)]
        return self.job(bot, [*steps, self.output(500, 5_000)], answer=600)

    def rare_tool(self, bot, name):
        arguments = {
            "execute_code": {"code": f"print({next(self._numbers)})"},
            "session_search": {"query": f"topic{next(self._numbers)}"},
            "cronjob": {"action": "list"},
        }
        return self.job(bot, [(name, arguments[name])], answer=300)

    def routine(self, bot):
        return self.job(bot, [self.output(4_000, 12_000)], answer=700, routine=True)


def _short(work, bot, *asks):
    return work.job(bot, asks=asks, question=40, answer=30)


def consult(work):
    work.at(0, 9, _short(work, "lead", _short(work, "researcher")))


def ask_three(work):
    work.at(0, 9, _short(work, "lead", *(_short(work, bot) for bot in ("researcher", "coder", "writer"))))


def two_levels(work):
    work.at(0, 9, _short(work, "lead", _short(work, "coder", _short(work, "writer"), _short(work, "ops"))))


def week(work):
    """Five working days and a quiet weekend. It was fixed before anything was tuned."""
    for day in range(7):
        work.at(day, 7, work.routine("ops"))
        work.at(day, 9, work.chat("lead"), work.chat("lead"))
        if day >= 5:
            continue
        work.at(day, 10, work.job("lead", asks=[work.research("researcher", 2)]))
        work.at(day, 11, work.coding("coder", 2), work.chat("coder"), apart=4)
        work.at(day, 13, work.chat("writer"), work.chat("writer"), work.chat("writer"))
        if day % 2:
            work.at(day, 14, work.follow_up("researcher"))
            work.at(day, 15, work.rare_tool("ops", "cronjob"))
            work.at(day, 16, work.rare_tool("coder", "execute_code"))
        else:
            work.at(day, 14, work.research("researcher", 1), work.follow_up("researcher"))
            work.at(day, 16, work.job("lead", asks=[work.chat(bot) for bot in ("coder", "writer", "ops")]))
    work.at(4, 17, work.rare_tool("lead", "session_search"))


def second_week(work):
    """Written after the tuning, as a check: sittings at random hours, shorter pages, deeper delegation."""
    chance = random.Random(2)

    def sitting():
        bot, kind = chance.choice(list(BOTS)), chance.choice(["chat", "chat", "read", "code", "team", "rare"])
        if kind == "read":
            return [work.research(bot, chance.randint(1, 3), (3_000, 15_000)), work.chat(bot)]
        if kind == "code":
            return [work.coding("coder", chance.randint(1, 3)), work.coding("coder", 1)]
        if kind == "team":
            helpers = [work.research("researcher", 1, (3_000, 15_000)), work.chat("ops")]
            return [work.job("lead", asks=[work.job("writer", asks=helpers)]), work.chat("lead")]
        if kind == "rare":
            return [work.rare_tool(bot, chance.choice(["cronjob", "execute_code", "session_search"]))]
        first = [work.follow_up(bot)] if work.pages[bot] else []
        return first + [work.chat(bot) for _ in range(chance.randint(1, 4))]

    for day in range(7):
        work.at(day, 6, work.routine("researcher"))
        for hour in sorted(chance.sample(range(8, 22), chance.randint(3, 5))):
            work.at(day, hour, *sitting(), apart=chance.choice([1, 3, 8]))
