"""The owner's changes to which stickers and packs are in use."""

from __future__ import annotations

from .catalog import Sticker, find_pack, is_id
from .errors import StickerError
from .packs import Pack
from .profiles import Profile
from .settings import DEFAULT_PACKS, set_command
from .turn import Turn

_THIS = {"", "last", "this", "that", "this one", "that one", "it"}
_PREVIOUS = {"previous", "before", "the one before", "one before"}


def set_banned(profile: Profile, uid: str, banned: bool) -> None:
    with profile.store.changing_catalog():
        profile.store.run(
            "INSERT OR IGNORE INTO bans VALUES (?)" if banned else "DELETE FROM bans WHERE uid = ?", uid
        )


def _resolve_sticker(profile: Profile, turn: Turn, reference: str) -> Sticker:
    catalog = profile.catalog()
    if is_id(reference):
        return catalog.by_id(reference)
    if reference not in _THIS | _PREVIOUS:
        raise StickerError('sticker must be "last", "previous" or an id from telegram_sticker_find.')
    uids = profile.chats.get(turn.caller.chat_id).recent[-2:]
    if reference in _PREVIOUS:
        uids = uids[:-1]
    elif turn.message and turn.message.replies_to:
        uids = (turn.message.replies_to.uid,)
    if not uids or not (sticker := catalog.by_uid(uids[-1])):
        raise StickerError(
            "No such sticker in use was sent here. Name it by its id from telegram_sticker_find."
        )
    return sticker


def ban(profile: Profile, turn: Turn, reference: str) -> str:
    sticker = _resolve_sticker(profile, turn, reference)
    outcome = f"{sticker.id} {sticker.emoji} is out of use."
    with profile.store.transaction():
        last = profile.store.get("last_banned", [])
        same_turn = profile.store.get("last_banned_in") == turn.id
        newest = list(profile.chats.get(turn.caller.chat_id).recent[-1:])
        # "Not that one, the one before" takes back the ban that it corrects.
        if reference in _PREVIOUS and not same_turn and last == newest:
            set_banned(profile, newest[0], False)
            outcome += " The one taken out before is back."
        set_banned(profile, sticker.uid, True)
        profile.store.set("last_banned", [*last, sticker.uid] if same_turn else [sticker.uid])
        profile.store.set("last_banned_in", turn.id)
    return outcome


def unban(profile: Profile, turn: Turn, reference: str) -> str:
    uids = (
        profile.store.get("last_banned", [])
        if reference in _THIS
        else [_resolve_sticker(profile, turn, reference).uid]
    )
    if not uids:
        raise StickerError(
            "No sticker was just taken out. Name one by its id; action list shows the banned ones."
        )
    for uid in uids:
        set_banned(profile, uid, False)
    profile.store.set("last_banned", [])
    return f"{len(uids)} sticker(s) back in use."


def _own_packs(profile: Profile) -> list[Pack]:
    """The packs in use, and learned ones that `learn_packs: false` has set aside."""
    packs = profile.packs.in_use(profile.host.settings())
    names = {pack.name.lower() for pack in packs}
    return packs + [Pack(name, "learned") for name in profile.packs.learned() if name.lower() not in names]


def _pack_of_this_sticker(profile: Profile, turn: Turn) -> str:
    """The sticker replied to, or else the newest in the chat, whoever sent it."""
    if turn.message and turn.message.replies_to:
        return turn.message.replies_to.pack
    chat = profile.chats.get(turn.caller.chat_id)
    theirs = next((message for message in profile.inbox.with_stickers(chat.id) if message.sticker), None)
    if theirs and theirs.sticker and theirs.at > chat.sent_at:
        return theirs.sticker.pack
    return _resolve_sticker(profile, turn, "last").pack.name


def forget(profile: Profile, wanted: str) -> str:
    pack = find_pack(wanted, _own_packs(profile))
    if pack.origin == "configured":
        raise StickerError(
            f"{pack.name} is in the packs setting. Change it on the server: {set_command('packs', 'A,B')}"
        )
    return _remove(profile, [pack])


def forget_in_words(profile: Profile, turn: Turn, pack: str, sticker: str) -> str:
    if pack.lower() not in _THIS:
        return forget(profile, pack)
    this = sticker in _THIS
    return forget(
        profile,
        _pack_of_this_sticker(profile, turn) if this else _resolve_sticker(profile, turn, sticker).pack.name,
    )


def forget_all(profile: Profile, turn: Turn, confirmed: bool) -> str:
    """Remove every pack, after a confirmation.

    Models confirm on the user's behalf, so a yes counts only in the turn after the question.
    """
    packs = [pack for pack in _own_packs(profile) if pack.origin != "configured"]
    if not packs:
        raise StickerError(
            f"There are no packs to remove, except any set on the server: {set_command('packs', '[]')}"
        )
    if confirmed and turn.previous_id and profile.store.get("forget_all_asked_in") == turn.previous_id:
        return _remove(profile, packs)
    profile.store.set("forget_all_asked_in", turn.id)
    raise StickerError(
        f"Nothing is removed yet. Ask the user to confirm removing {len(packs)} pack(s), and if their next "
        "message says yes, call this again with confirm true.",
        needs_confirmation=True,
    )


def _remove(profile: Profile, packs: list[Pack]) -> str:
    settings = profile.host.settings()
    profile.packs.remove(packs, settings)
    left = len(profile.packs.in_use(settings))
    rest = (
        f"{left} pack(s) remain."
        if left
        else 'No packs remain: send a sticker, or say "bring back the default packs".'
    )
    return f"Removed {', '.join(pack.name for pack in packs)}. {rest}"


def use_defaults(profile: Profile, wanted: bool) -> str:
    settings = profile.host.settings()
    if wanted and not settings.default_packs:
        raise StickerError(
            f"The default packs are turned off on the server: {set_command('default_packs', 'true')}"
        )
    profile.packs.drop_defaults(() if wanted else DEFAULT_PACKS)
    if not wanted:
        return "The default packs are off."
    if any(origin != "default" for _, origin in profile.packs.chosen(settings)):
        return "The default packs are allowed again, but are used only while there are no other packs."
    return f"The default packs are back: {', '.join(DEFAULT_PACKS)}."
