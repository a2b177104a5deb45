import json
import threading

from telegram_stickers.errors import StickerError
from tests.support.hermes import wait_for

from .gateway import DESCRIPTION


def descriptions(bot):
    return {
        sticker.id: sticker.description for sticker in bot.profile.catalog().stickers if sticker.description
    }


def test_learned_packs_come_first_and_the_next_run_resumes(bot, telegram):
    bot.given |= {"packs": "Animals", "describe_batch": 2}
    bot.teach("MovingDucks")
    assert "3 to go" in bot.command("describe", chat=None)
    assert list(descriptions(bot)) == ["MovingDucks:1", "MovingDucks:2"]
    bot.restart()
    assert bot.command("describe 50", chat=None) == "Described 3 of 3 stickers."
    assert "Nothing to describe" in bot.command("describe")
    assert len(telegram.accepted("getFile")) == 5
    assert bot.send("umbrella")["success"]


def test_in_telegram_it_runs_several_at_once_in_the_background_and_edits_one_message(bot, telegram):
    together = threading.Barrier(5)

    def look(png, question):
        together.wait(30)
        return DESCRIPTION if png.startswith(b"\x89PNG") else ""

    bot.describe_image = look
    assert bot.command("describe 4") == ""
    assert "already" in bot.command("describe")
    together.wait(30)
    wait_for(
        lambda: (
            "Described 4 of 4 stickers.\n11 to go"
            in "".join(e["text"] for e in telegram.accepted("editMessageText"))
        )
    )
    assert len(telegram.accepted("sendMessage")) == 1


def test_hermes_descriptions_are_reused_and_redone_on_request_but_never_the_owners(bot, telegram):
    bot.given["packs"] = "Animals"
    cache = {f"Animals-{number}": {"description": "From Hermes"} for number in (1, 2)}
    bot.command("about Animals:2 my own\nwords")
    (bot.home / "sticker_cache.json").write_text(json.dumps(cache))
    assert descriptions(bot) == {"Animals:1": "From Hermes", "Animals:2": "my own words"}
    assert "1 of 1" in bot.command("describe", chat=None)
    assert "1 of 1" in bot.command("describe again", chat=None)
    bot.restart()
    assert descriptions(bot) == {
        "Animals:1": DESCRIPTION,
        "Animals:2": "my own words",
        "Animals:3": DESCRIPTION,
    }


def test_a_sticker_that_fails_twice_is_not_retried(bot):
    bot.given["packs"] = "Animals"
    bot.describe_image = lambda png, question: ""
    for _ in range(2):
        assert "3 failed" in bot.command("describe", chat=None)
    assert "Nothing to describe" in bot.command("describe", chat=None)


def test_an_outage_stops_the_run_and_uses_up_no_tries(bot):
    def down(png, question):
        raise StickerError("The provider is down.")

    working, bot.describe_image = bot.describe_image, down
    for _ in range(6):
        assert "6 failed.\nLast error: The provider is down.\n15 to go" in bot.command("describe", chat=None)
    bot.describe_image = working
    assert bot.command("describe", chat=None) == "Described 15 of 15 stickers."


def test_bad_arguments_show_the_right_form(bot):
    for arguments in ("describe 0", "describe all", "describe 1 2", "describe " + "9" * 5000):
        assert "/stickers describe [again] [N]" in bot.command(arguments)
    assert "600 characters" in bot.command("about Animals:1 " + "x" * 601)
    assert "numeric id" in bot.command("off", chat=None)
    assert "/stickers sync" in bot.command("nonsense")
