"""The report behind `/stickers`. Only the owner sees learned packs by name, other chats, and faults."""

from __future__ import annotations

from . import pacing
from .catalog import Catalog
from .packs import Pack
from .profiles import Caller, Profile, no_owner_message

_LISTED, _LISTED_VOTES = 40, 10


def _abridged(names: list[str], limit: int = _LISTED) -> str:
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def _pack_line(catalog: Catalog, pack: Pack) -> str:
    size = len(catalog.of_pack(pack))
    if not size:
        return f"• {pack.name} ({pack.origin}): not loaded ({pack.error or 'still loading'})"
    stale = f"; not refreshed ({pack.error})" if pack.error else ""
    return f"• {pack.name} ({pack.origin}): {size} stickers{stale}"


def _owner_lines(profile: Profile, catalog: Catalog) -> list[str]:
    settings = profile.host.settings()
    lines = [f"In groups: {pacing.describe(pacing.group_rules(profile), False)}."]
    if muted := profile.chats.muted():
        lines.append(f"Off in: {_abridged(muted)}. Undo with /stickers on CHAT_ID.")
    if banned := [sticker.id for sticker in catalog.stickers if sticker.banned]:
        lines.append(f"Banned: {_abridged(banned)}.")
    if not settings.learn_packs:
        lines.append("Learning packs is off (learn_packs).")
    elif profile.packs.is_full(settings):
        lines.append("No more packs can be learned (max_learned_packs). /stickers forget PACK makes room.")
    return [*lines, *settings.problems, *profile.import_problems]


def vote_lines(profile: Profile, caller: Caller, catalog: Catalog) -> list[str]:
    """Return the lines on which stickers this chat's reactions have made likelier or rarer."""
    to_owner = profile.is_owner(caller)
    groups: dict[str, list[str]] = {"Likelier": [], "Rarer": []}
    for uid, votes in profile.reactions.votes(caller.chat_id).items():
        if sticker := catalog.by_uid(uid):
            name = f"{sticker.summary(to_owner)['id']} {sticker.emoji} ({votes:+})"
            groups["Likelier" if votes > 0 else "Rarer"].append(name)
    lines = [f"{label} here: {_abridged(names, _LISTED_VOTES)}." for label, names in groups.items() if names]
    return [*lines, "Undo that with /stickers reactions reset."] if lines else []


def report(profile: Profile, caller: Caller, catalog: Catalog) -> str:
    to_owner = profile.is_owner(caller)
    described = sum(bool(sticker.description) for sticker in catalog.stickers)
    lines = [
        f"Stickers: {len(catalog.stickers)} in {len(catalog.packs)} pack(s), {described} with a description."
    ]
    named = [pack for pack in catalog.packs if to_owner or pack.origin != "learned"]
    lines += [_pack_line(catalog, pack) for pack in named]
    if hidden := len(catalog.packs) - len(named):
        lines.append(f"• {hidden} learned pack(s)")
    if not catalog.packs:
        lines.append(
            "No sticker packs yet. The owner can send the bot a sticker in a direct chat, or set packs."
        )
    if caller.chat_id:
        rules = profile.chats.rules(profile.chats.get(caller.chat_id), profile.host.settings())
        lines.append(f"Here ({caller.chat_id}): {pacing.describe(rules, caller.in_direct_chat)}.")
        lines += vote_lines(profile, caller, catalog)
    if to_owner:
        lines += _owner_lines(profile, catalog)
    if (caller.in_direct_chat or caller.at_terminal) and not profile.owners():
        lines.append(no_owner_message(caller))
    return "\n".join(lines)
