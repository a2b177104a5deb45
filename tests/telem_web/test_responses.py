"""Our models of Telem's responses, and our fake of Telem, against telem-sdk."""

import pytest
import telem as sdk

from telem_web import responses
from tests.telem_web.servers import KEY, Telem, row


@pytest.mark.parametrize("name", ["SearchResult", "ProviderRun", "FetchResult"])
def test_every_field_that_we_read_is_one_of_the_sdks(name):
    assert set(getattr(responses, name).model_fields) <= set(getattr(sdk, name).model_fields)


def test_the_sdk_reads_the_fake_as_we_do(monkeypatch, tmp_path):
    monkeypatch.setenv("TELEM_CONFIG_DIR", str(tmp_path))
    found = row(
        "https://example.org/a", excerpt=["More."], publish_date="2025-03-01", source={"author": "Ada"}
    )
    with Telem() as server, sdk.Telem(api_key=KEY, base_url=server.url) as client:
        server.results, server.pages = {"exa": [found]}, {found["url"]: "The text."}
        [theirs] = client.search("tea").results
        assert client.fetch([found["url"]]).results[0].content == "The text."
        assert "exa" in [provider.name for provider in client.providers()]
    ours = responses.SearchResult.model_validate(found).model_dump(mode="json", exclude_defaults=True)
    assert ours == theirs.model_dump(include=set(ours)) == found
