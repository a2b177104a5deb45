"""Adding a machine, with keys that its owner granted or with its owner's password."""

from __future__ import annotations

import asyncio
from contextlib import aclosing, suppress
from dataclasses import replace

from pydantic import BaseModel, ConfigDict, Field

from ..errors import RetinueError
from ..hermes.peers import Peer, checked_key, checked_name
from .addresses import checked_url
from .machine import LastKnown, Machine, MachineState
from .paired import Address, PairedMachine, own_name
from .registry import Registry

_SECONDS_TO_RETURN_KEYS = 3
_BEHIND_SSH = "http://localhost:8747"  # Where `retinue up` listens.


class NewMachine(BaseModel):
    """A machine to add. What is left out stays as it is, but a new address gets none of the old keys."""

    model_config = ConfigDict(extra="forbid")

    name: str = Field(max_length=100)
    url: str = Field("", max_length=2000, description="With `ssh`: as seen from that host")
    ssh: str = Field("", max_length=255)
    key: str = Field("", max_length=2000, description="A message key, or Hermes' API_SERVER_KEY")
    manage_key: str = Field("", max_length=2000)
    password: str = Field("", max_length=2000, description="Of that machine's owner, in place of keys")
    manage: bool = Field(True, description="With a password: also get a manage key")
    known_as: str = Field("", max_length=100, description="With a password: this machine's name there")
    bots: dict[str, str] = Field({}, max_length=200, description="A Hermes gateway's bots, with their keys")


def _address(form: NewMachine, known: Address | None) -> Address:
    ssh = form.ssh.strip() or (known.ssh if known and not form.url else None)
    if not (url := form.url or (known.peer.url if known and known.ssh == ssh else ssh and _BEHIND_SSH)):
        raise RetinueError("Say where the machine is, with a URL or an SSH host.")
    url = checked_url(url)
    old = known if known and (known.peer.url, known.ssh) == (url, ssh) else Address(Peer(url))
    bots = old.peer.bots | {checked_name(bot): checked_key(key) for bot, key in form.bots.items()}
    peer = replace(old.peer, key=checked_key(form.key) or old.peer.key, bots=bots)
    return Address(peer, ssh, checked_key(form.manage_key) or old.manage_key)


async def add(registry: Registry, form: NewMachine) -> Machine:
    """Nothing is stored unless the machine answers and takes the keys."""
    name = checked_name(form.name)
    registry.sync()
    registry.refuse_member(name)
    trial = PairedMachine(name, _address(form, registry.address(name)), LastKnown(), lambda _: None)
    if not (form.password or trial.headers()):
        raise RetinueError(f"Give a key for {name}, or the password of its owner.")
    if form.password:
        scopes = ["message", *(["manage", "approve"] if form.manage else [])]
        body = {
            "name": checked_name(form.known_as or own_name()),
            "scopes": scopes,
            "replace": bool(form.known_as),
            "holder": registry.holder(name),
        }
        keys = await trial.trade(form.password, body)
        peer = replace(trial.address.peer, key=checked_key(keys["message"]))
        trial.address = Address(peer, trial.address.ssh, checked_key(keys.get("manage", "")))
        trial.approve_key = checked_key(keys.get("approve", ""))
    watch = asyncio.create_task(trial.run())
    try:
        await trial.checked.wait()
    finally:
        watch.cancel()
    if trial.trouble:
        raise type(trial.trouble)(f"{trial.trouble} Nothing was changed.")
    if form.manage_key and "manage" not in trial.scopes:
        raise RetinueError(
            f"{name} does not take that manage key. `retinue key grant NAME --manage` gives one."
        )
    machine = registry.save(name, trial.address)
    machine.unlock(trial.approve_key or machine.approve_key)
    await machine.checked.wait()
    return machine


async def remove(registry: Registry, name: str) -> None:
    """Forget a machine, and if it answers, have it revoke the keys that its owner's password bought."""
    machine = registry.get(name)
    registry.remove(machine.name)
    if isinstance(machine, PairedMachine) and (machine.kind, machine.state) == (
        "retinue",
        MachineState.ONLINE,
    ):
        body = {"holder": registry.holder(machine.name)}
        with suppress(RetinueError):  # Adding it again under this name replaces them.
            async with aclosing(machine.link()) as link:
                await link.call(
                    "POST", "/api/peer/unpair", _SECONDS_TO_RETURN_KEYS, headers=machine.headers(), json=body
                )
