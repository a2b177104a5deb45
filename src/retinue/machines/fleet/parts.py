"""The parts of the team that a fleet works with."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from starlette.types import ASGIApp

from ...access.service import Access
from ...bots.directory import Directory
from ...bots.roster import Roster
from ...paths import data_dir
from ...turns.core import Core
from ...workers.orphans import Marks
from ..inbound import InboundMessages
from ..registry import Registry
from ..reports import Reports


@dataclass
class TeamParts:
    core: Core
    root: Path
    access: Access
    roster: Roster
    directory: Directory
    registry: Registry
    inbound: InboundMessages
    reports: Reports
    marks: Marks
    awaited: Callable[[], Collection[str]]  # The ids of the messages and requests that are being delivered.
    api: ASGIApp | None = None  # The HTTP app, which is made last and carries out what managers ask.

    @property
    def folder(self) -> Path:
        """Where the hub's NATS server keeps its files."""
        return data_dir(self.root) / "nats"
