import pytest


@pytest.fixture
def fresh(team):
    """A new session of alice's, which has no history and needs no new worker."""
    return team.post("/bots/alice/sessions")["chat"]
