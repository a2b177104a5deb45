from dataclasses import replace

import pytest

from retinue.bots.copying import copy_research_rules
from retinue.bots.keys import copy_keys
from retinue.hermes.documents import write_env
from retinue.hermes.home import Provider
from retinue.hermes.profiles import Profile
from tests.support.in_process import NO_HERMES

HERMES = replace(
    NO_HERMES,
    api_keys=["GOOGLE_API_KEY", "GEMINI_BASE_URL", "FIRECRAWL_API_KEY"],
    never_copied=["TELEGRAM_BOT_TOKEN"],
    providers=[Provider("gemini", "Gemini", ["GOOGLE_API_KEY"], "GEMINI_BASE_URL", "")],
)
PAIRS = [
    ("GOOGLE_API_KEY", "GEMINI_BASE_URL"),
    ("FIRECRAWL_API_KEY", "FIRECRAWL_API_URL"),
    ("TELEM_API_KEY", "TELEM_BASE_URL"),
    ("OPENAI_API_KEY", "OPENAI_BASE_URL"),
]


def profiles(root, main, bot):
    (root / "profiles/bot").mkdir(parents=True)
    write_env(root / ".env", main)
    write_env(root / "profiles/bot/.env", bot)
    return Profile(root, "default"), Profile(root, "bot")


@pytest.mark.parametrize(("key", "address"), PAIRS)
@pytest.mark.parametrize("has", [None, 0, 1], ids=["nothing", "a key", "an address"])
def test_a_key_is_copied_with_its_address_or_not_at_all(tmp_path, key, address, has):
    mains, own = {key: "main", address: "http://main"}, {} if has is None else {(key, address)[has]: "own"}
    main, bot = profiles(tmp_path, mains | {"TELEGRAM_BOT_TOKEN": "1:a"}, own)
    copy_research_rules(main, bot)
    copy_keys(main, bot.fresh(), HERMES)
    assert bot.fresh().env == (own or mains)


def test_a_bot_sends_queries_to_no_service_that_the_main_profile_rules_out(tmp_path):
    main, bot = profiles(tmp_path, {"TELEM_PROVIDERS_EXCLUDE": "exa", "TELEM_API_KEY": "secret"}, {})
    (tmp_path / "config.yaml").write_text("plugins: {entries: {telem: {settings: {mode: local}}}}")
    copy_research_rules(main, bot)
    assert bot.fresh().env == {"TELEM_PROVIDERS_EXCLUDE": "exa"}
    assert bot.fresh().config == {"plugins": {"entries": {"telem": {"settings": {"mode": "local"}}}}}


def test_an_address_that_is_left_blank_holds_no_key_back(tmp_path):
    main, bot = profiles(tmp_path, {"OPENAI_API_KEY": "main"}, {"OPENAI_BASE_URL": ""})
    copy_keys(main, bot, HERMES)
    assert bot.fresh().env["OPENAI_API_KEY"] == "main"
