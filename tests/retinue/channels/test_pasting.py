import pytest

from retinue.channels.platforms import TELEGRAM
from retinue.channels.telegram import read_users
from retinue.errors import RetinueError
from tests.telegram_stickers.fake_telegram import OTHER_TOKEN, TOKEN

read_token = TELEGRAM.tokens[0].read


@pytest.mark.parametrize(
    "pasted",
    [
        f" {TOKEN}\r\n",
        f"\ufeff“{TOKEN}”",
        f"TELEGRAM_BOT_TOKEN='{TOKEN}'",
        f"https://api.telegram.org/bot{TOKEN}/getMe",
        f"Done! Use this token to access the HTTP API:\n{TOKEN}\nKeep your token secure.",
    ],
)
def test_a_token_is_found_in_whatever_it_was_copied_with(pasted):
    assert read_token(pasted) == TOKEN


def test_two_tokens_are_refused():
    with pytest.raises(RetinueError, match="several"):
        read_token(f"{TOKEN} {OTHER_TOKEN}")


@pytest.mark.parametrize("typed", [["11", "22"], ["11, 22,"], ["Id: 11\nID:22"], ["１１;22", "11"]])
def test_user_ids_are_read_as_people_type_them(typed):
    assert read_users(typed) == ["11", "22"]


@pytest.mark.parametrize(
    "typed", ["", "@ada", "*", "-1001234", "+491701234567", "0", "123 456 789", "1,234,567"]
)
def test_what_is_no_user_id_lets_nobody_in(typed):
    with pytest.raises(RetinueError):
        read_users([typed])
