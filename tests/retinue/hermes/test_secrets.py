from hypothesis import given
from hypothesis import strategies as st

from retinue.hermes.secrets import Secrets

KEY = "sk-0123456789abc"
SECRETS = Secrets.of({"MY_API_KEY": KEY, "MODEL": "a-long-model-name"}, {"model": {"api_key": "none"}})


def test_only_keys_are_hidden():
    assert SECRETS.hide(f"{KEY} none a-long-model-name") == "[hidden] none a-long-model-name"


@given(st.lists(st.integers(1, 9), min_size=60, max_size=60))
def test_a_key_stays_hidden_however_the_stream_is_cut(sizes):
    text, shown, withheld = f"sk-sk {KEY}{KEY} done.", "", ""
    for size in sizes:
        piece, withheld = SECRETS.split(withheld + text[:size])
        text, shown = text[size:], shown + piece
    assert shown == "sk-sk [hidden][hidden] done."
