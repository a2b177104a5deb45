import argparse
import importlib.util

import pytest

from telem_web import cli

pytestmark = pytest.mark.hermes


@pytest.fixture
def command(user, capsys):
    def run(*words):
        parser = argparse.ArgumentParser()
        cli.add_arguments(parser)
        with pytest.raises(SystemExit) as ending:
            cli.run(parser.parse_args(words))
        return ending.value.code, "".join(capsys.readouterr())

    return run


def test_search_takes_the_tools_parameters(command, telem):
    status, output = command("search", "tea", "milk", "--include-domains", "example.org,a.example")
    assert (status, output.splitlines()[0]) == (0, "## Query 1: tea")
    assert telem.sent["search"] == {"include_domains": ["example.org", "a.example"]}


def test_fetch_prints_safe_text_and_fails_if_any_page_does(command, site):
    url = site.add("/", "Plain \x1b[31mtext", type="text/plain")
    assert command("fetch", url) == (0, f"=== Page 1: {url}\n\nPlain [31mtext\n")
    assert command("fetch", url, url + "missing")[0] == 1


def test_doctor_says_where_queries_go(command, user, telem):
    status, output = command("doctor")
    assert status == 0
    assert f"Telem: in use, and answering at {telem.url}" in output
    assert [request.path for request in telem.requests] == ["/v1/preprocessors"]
    user.delenv("TELEM_API_KEY")
    assert "there is no key\nok    Local search: ddgs" in command("doctor")[1]


def test_doctor_names_each_fault_and_its_remedy(command, user, telem, monkeypatch):
    user.setenv("TELEM_API_KEY", "tlm_wrong")
    user.write(user.project, {"teir": "max"})
    user.configure(agent={"disabled_toolsets": ["telem"]})
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: name != "pypdfium2" and find(name))
    status, output = command("doctor")
    assert (status, output.count("FAIL")) == (1, 4)
    for remedy in ("pip install", "disabled_toolsets", "ignoring teir", "Set a valid key"):
        assert remedy in output
