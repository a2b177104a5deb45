"""The fleet's NATS subjects and streams, and which of them each login may use."""

from __future__ import annotations

from dataclasses import dataclass

from nats.js.api import DiscardPolicy, RePublish, StreamConfig

from .membership import member_id

BOARD_BYTES, MAILBOX_BYTES, FILES_BYTES = 256 << 20, 32 << 20, 1 << 30
SECONDS_KEPT = 14 * 86_400
# The topics on the board. The first and the last are the hub's.
MEMBERS, STATUS, ROSTER, ABSENT = "members", "status", "roster", "absent-"


@dataclass(frozen=True)
class Stream:
    """It keeps the newest message on each subject, and passes each on to subscribers once it is stored."""

    name: str
    stored: str
    pushed: str
    max_bytes: int
    max_age: float | None = None

    def config(self, replicas: int) -> StreamConfig:
        return StreamConfig(
            name=self.name,
            subjects=[self.stored],
            republish=RePublish(src=self.stored, dest=self.pushed),
            max_msgs_per_subject=1,
            max_bytes=self.max_bytes,
            max_age=self.max_age,
            discard=DiscardPolicy.NEW,
            num_replicas=replicas,
        )


@dataclass(frozen=True)
class Permissions:
    publish: list[str]
    subscribe: list[str]


class Subjects:
    """All begin with the hub's id, so several fleets can share an existing NATS server."""

    def __init__(self, hub_key: str) -> None:
        fleet = member_id(hub_key)[:12]
        self._root, self.stream_prefix = f"retinue.{fleet}", f"retinue-{fleet}-"
        self.bucket = f"{self.stream_prefix}files"
        self.files_stream = f"OBJ_{self.bucket}"
        self.board = Stream(
            f"{self.stream_prefix}board", f"{self._root}.board.>", f"{self._root}.news.>", BOARD_BYTES
        )

    def mailbox(self, member: str) -> Stream:
        stored, pushed = (f"{self._root}.{kind}.{member}.>" for kind in ("mail", "arrived"))
        return Stream(f"{self.stream_prefix}{member}", stored, pushed, MAILBOX_BYTES, SECONDS_KEPT)

    def notice(self, author: str, topic: str) -> str:
        return f"{self._root}.board.{author}.{topic}"

    def mail(self, to: str, sender: str, topic: str) -> str:
        return f"{self._root}.mail.{to}.{sender}.{topic}"

    def live(self, to: str, sender: str) -> str:
        return f"{self._root}.live.{to}.{sender}"

    def join(self, invitation: str) -> str:
        return f"{self._root}.join.{invitation}"

    def inbox(self, login: str) -> str:
        return f"{self._root}.inbox.{login}"

    @staticmethod
    def variables(subject: str) -> list[str]:
        """What one of the methods above was given to make the subject."""
        return subject.split(".")[3:]

    def of_member(self, id: str) -> Permissions:
        mailbox, files = self.mailbox(id), self.files_stream
        api = [
            *(
                f"STREAM.{verb}.{name}"
                for verb in ("INFO", "MSG.GET")
                for name in (self.board.name, mailbox.name, files)
            ),
            f"STREAM.MSG.DELETE.{mailbox.name}",
            f"STREAM.PURGE.{files}",
            f"CONSUMER.CREATE.{files}",
            f"CONSUMER.CREATE.{files}.>",
        ]
        own = [self.notice(id, STATUS), self.notice(id, ROSTER), self.mail("*", id, "*"), self.live("*", id)]
        return Permissions(
            publish=[*own, f"$O.{self.bucket}.>", f"$JS.FC.{files}.>", *(f"$JS.API.{verb}" for verb in api)],
            subscribe=[self.board.pushed, mailbox.pushed, self.live(id, "*"), f"{self.inbox(id)}.>"],
        )

    def of_invitation(self, id: str) -> Permissions:
        return Permissions(publish=[self.join(id)], subscribe=[f"{self.inbox(id)}.>"])
