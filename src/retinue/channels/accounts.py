"""Connecting a bot to a messenger, and who its owner is there."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ..errors import Conflict, RetinueError
from ..hermes import accounts
from ..hermes.documents import Document, mapping
from ..hermes.profiles import Profile
from .platforms import Platform


@dataclass(frozen=True)
class AccountChange:
    """What is None stays as the profile has it."""

    token: str | None = None  # Pasted text, which holds each token that is to change.
    users: list[str] | None = None
    owner: str | None = None  # Empty for none.
    approves: bool | None = None
    trusts_guests: bool | None = None


def note_of(profile: Profile, platform: Platform) -> Document:
    """Retinue's notes on an account.

    `run`: Retinue keeps a gateway running for it. `changed`: when its settings last changed here. `owner`:
    the user who is marked as the owner. `approves`: that user may approve though senders can be forged.
    `trusts_guests`: guests use tools without approval. `username` is the bot's name on the platform, if its
    token still begins with `id`.
    """
    return dict(mapping(profile.notes, platform.name))


def bot_id(token: str) -> str:
    """What stays the same in each token that a Telegram or Discord bot has had. Of Slack's, all of it."""
    return token.partition(":")[0].partition(".")[0]


def owner_of(profile: Profile, platform: Platform) -> str | None:
    """The user who is marked, or else the only one who is allowed."""
    if (marked := note_of(profile, platform).get("owner")) is not None:
        return str(marked) or None
    account = platform.account(profile)
    return account.users[0] if len(account.users) == 1 and not account.open_to_all else None


def is_owner(profile: Profile, platform: Platform, user: str) -> bool:
    return user.casefold() == (owner_of(profile, platform) or "").casefold() != ""


def may_approve(profile: Profile, platform: Platform) -> bool:
    """Where a sender can be forged, a bot could write as the owner."""
    return platform.vouches_for_senders(profile) or bool(note_of(profile, platform).get("approves"))


def trusts_guests(profile: Profile, platform: Platform) -> bool:
    return bool(note_of(profile, platform).get("trusts_guests"))


def _tokens(profile: Profile, platform: Platform, pasted: str | None) -> dict[str, str]:
    saved = [profile.env.get(token.variable, "") for token in platform.tokens]
    saved[:1] = [platform.account(profile).token] if saved else []
    is_given = [token.is_in(pasted or "") for token in platform.tokens]
    return {
        token.variable: token.read(pasted if pasted and (given or not any(is_given)) else old)
        for token, old, given in zip(platform.tokens, saved, is_given, strict=True)
    }


def _people(profile: Profile, platform: Platform, change: AccountChange) -> tuple[list[str], str | None]:
    """The allowed users, and the owner's mark. Adding a user must not take the Bot Chat from its owner."""
    account = platform.account(profile)
    users = account.users if change.users is None else change.users
    if change.owner:
        owner, *others = platform.read_users([change.owner])
        if others:
            raise RetinueError("A bot has one owner. Give the other ids as users.")
        listed = platform.read_users(users) if "".join(users).strip() and "*" not in users else []
        return list(dict.fromkeys([owner, *listed])), owner
    if platform.tokens or change.users is not None:
        users = platform.read_users(users)
    if change.owner is not None:
        return users, ""
    if (earlier := owner_of(profile, platform)) in users or (earlier and change.users is None):
        return users, earlier
    return users, "" if note_of(profile, platform).get("owner") == "" else None


async def turn_on(
    profile: Profile, platform: Platform, change: AccountChange, all_profiles: Callable[[], list[Profile]]
) -> Document:
    """Save the account in the profile, and return what to note about it."""
    before, prefix = platform.account(profile), platform.name.upper()
    if not platform.tokens and not accounts.is_set_up(profile, platform.name):
        raise RetinueError(
            f"{profile.name} has no account on {platform.name!r}. "
            f"Set one up with `hermes -p {profile.name} gateway setup`."
        )
    tokens = _tokens(profile, platform, change.token)
    users, owner = _people(profile, platform, change)
    token = next(iter(tokens.values()), "")
    if bot_id(token) in users:
        raise RetinueError("That user id is the bot's own. Give yours, which @userinfobot tells you.")

    def refuse_if_taken() -> None:
        for other in all_profiles() if token else ():
            if other.name != profile.name and bot_id(platform.account(other).token) == bot_id(token):
                raise Conflict(
                    f"{other.name} already uses that {platform.title} bot. Make another, "
                    f"or free it with `retinue {platform.name} off {other.name} --forget`."
                )

    note: Document = {"run": True, "owner": owner}
    if platform.connect:
        refuse_if_taken()
        note |= {"id": bot_id(token), "username": await platform.connect(profile, token, not before.enabled)}
    refuse_if_taken()  # Also after the wait, so that two requests at once cannot both pass.
    variables: dict[str, str | None] = dict(tokens)
    if platform.tokens or users != before.users:
        variables |= {f"{prefix}_ALLOWED_USERS": ",".join(users), f"{prefix}_ALLOW_ALL_USERS": None}
    # Routines' results go to the home chat, so that must not stay with someone who was shut out.
    home_chat = profile.env.get(f"{prefix}_HOME_CHANNEL")
    is_guests = home_chat in before.users and (home_chat not in users or owner not in (None, "", home_chat))
    if platform.chat_is_user_id and (not home_chat or is_guests):
        variables[f"{prefix}_HOME_CHANNEL"] = owner or users[0]
    accounts.enable(profile, platform.name, variables)
    if change.approves is not None or owner != owner_of(profile, platform):
        note["approves"] = bool(change.approves)
    return note if change.trusts_guests is None else note | {"trusts_guests": change.trusts_guests}
