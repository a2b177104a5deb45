import random
import string
from urllib.parse import quote

import pytest

from telem_web.secrets import find_secret, redact
from tests.telem_web.servers import KEY

pytestmark = [pytest.mark.hermes, pytest.mark.usefixtures("user")]

GITHUB = "ghp_" + "a1B2c3D4e5" * 3


@pytest.mark.parametrize(
    "text",
    [
        f"https://a.example/{KEY}",
        f"https://a.example/?q=my+{GITHUB}",
        f"https://a.example/backup-{KEY}.txt",
        "https://a.example/" + KEY.replace("_", "%5F"),
        "https://a.example/" + KEY.replace("_", "%255F"),
        "https://a.example/" + KEY.replace("_", f"%{'25' * 20}5F"),
        "https://a.example/hf_" + "aBcDeFgHiJ" * 3,
        "https://a.example/sk-abcdefghijklmnopqrstuvwxyz",
        "https://a.example/?token=abc",
        "https://a.example/?a=1&API_KEY=abc",
        "https://a.example/?%74oken=abc",
        "https://a.example/#access_token=abc",
        "https://a.example/?next=" + quote("https://b.example/?password=abc", safe=""),
        "why does postgres://me:hunter2@db.example fail",
    ],
)
def test_secrets_are_found(text):
    assert find_secret(text)


@pytest.mark.parametrize(
    "text",
    [
        "https://a.example/sk-learn-tutorial-for-beginners",
        "https://a.example/sk-learn-tutorial-part-2-3f2a9c1b7d4e",
        "https://a.example/SK-Hynix-earnings-2026.html",
        "https://a.example/fc-internazionale",
        "https://a.example/news/everton-fc-1234567890",
        "https://a.example/pypi-trusted-publishing",
        "https://a.example/r/am_i_being_unreasonable",
        "https://a.example/?q=token",
        "https://a.example/?token=&pageToken=abc",
        "https://a.example/@someone?at=a:b@c",
        "systemc tlm_generic_payload example",
        "what does hf_transformers sk_buff_head_init mean",
    ],
)
def test_ordinary_words_are_not(text):
    assert find_secret(text) is None


@pytest.mark.parametrize("alphabet", [string.ascii_letters + string.digits + "-_", "0123456789abcdef"])
def test_random_keys_never_pass_for_phrases(alphabet):
    chance = random.Random(0)
    keys = [
        prefix + "".join(chance.choices(alphabet, k=32)) for prefix in ("sk-", "tlm_") for _ in range(1000)
    ]
    assert [key for key in keys if not find_secret(key)] == []


def test_the_users_own_key_is_found_whatever_its_shape(user):
    user.setenv("TELEM_API_KEY", "correct-horse-battery")
    assert find_secret("is correct-horse-battery valid")


def test_redaction_leaves_no_part_of_a_key():
    assert redact(f"use {KEY} or {GITHUB} here") == "use [redacted] or [redacted] here"
