"""A profile's files, as people and Windows save them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from retinue.errors import RetinueError
from retinue.hermes.documents import edit_yaml, read_env, read_yaml, skipped_env_lines, write_env

SAVED = pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-8", "\r")]
)


@SAVED
def test_settings_are_read_and_edited_however_they_were_saved(tmp_path, encoding, newline):
    (path := tmp_path / "config.yaml").write_text("title: Учёный # mine\nx: 1\n", encoding, newline=newline)
    with edit_yaml(path) as config:
        config["x"] += 1
    assert (read_yaml(path), "# mine" in path.read_text()) == ({"title": "Учёный", "x": 2}, True)


@SAVED
def test_a_key_on_the_first_line_is_replaced_and_removed(tmp_path, encoding, newline):
    path = tmp_path / ".env"
    for value, left in (("new", {"TOKEN": "new"}), (None, {})):
        path.write_text("TOKEN=old\n# mine\nexport NAME = 'é b'", encoding, newline=newline)
        write_env(path, {"TOKEN": value, "ABSENT": None})
        assert read_env(path) == left | {"NAME": "é b"}
        assert ("old" in path.read_text(), "# mine" in path.read_text()) == (False, True)


@pytest.mark.parametrize("read", [read_env, read_yaml])
@pytest.mark.parametrize(("encoding", "text"), [("utf-16", "a"), ("utf-16-le", "a"), ("cp1252", "é")])
def test_another_encoding_is_refused_with_the_remedy(tmp_path, read, encoding, text):
    (path := tmp_path / "file").write_text(text, encoding)
    with pytest.raises(RetinueError, match="Save it as UTF-8"):
        read(path)


def test_no_and_off_mean_what_they_mean_to_hermes(tmp_path):
    (path := tmp_path / "config.yaml").write_text("a: no\nb: Off\n")
    with edit_yaml(path) as config:
        config |= {"title": "No", "time": "12:30"}
    assert read_yaml(path) == {"a": False, "b": False, "title": "No", "time": "12:30"}
    assert path.read_text().startswith("a:")


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("model: a\nx: 1\nmodel: b\n", "second time on line 3"),
        ("model:\n\tdefault: a\n", "line 2. Replace its tabs"),
        ("since: 2024-13-45\n", "not valid YAML"),
    ],
)
def test_settings_that_cannot_be_read_are_refused_with_the_cause(tmp_path, text, error):
    (path := tmp_path / "config.yaml").write_text(text)
    with pytest.raises(RetinueError, match=error):
        read_yaml(path)


def test_keys_that_hermes_would_skip_are_found(tmp_path):
    (path := tmp_path / ".env").write_text("# note\nA=1\n\nB: 2\n$env:C='3'\nset D=4\nE=\n")
    assert skipped_env_lines(path) == [4, 5, 6]


@pytest.mark.parametrize(
    "text",
    [
        "model: {base_url: http://127.0.0.1:9/v1}\n",
        '{"model": {"base_url": "http://127.0.0.1:9/v1"}}',
        '{\n  "model": {\n    "base_url": "http://127.0.0.1:9/v1"\n  }\n}\n',
    ],
)
def test_flow_style_and_json_are_read_and_stay_readable_after_an_edit(tmp_path, text):
    (path := tmp_path / "config.yaml").write_text(text)
    assert read_yaml(path) == {"model": {"base_url": "http://127.0.0.1:9/v1"}}
    with edit_yaml(path) as config:
        config["peers"] = {"spark": {"url": "http://spark.lan:8377/?a=b", "bots": ["a:b"], "on": "off"}}
    expected = {"model": {"base_url": "http://127.0.0.1:9/v1"}, "peers": config["peers"]}
    assert read_yaml(path) == YAML(typ="safe").load(path) == expected


_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(st.sampled_from("ab:?#,[]{} -'\"\n\\é😀&*!%@`0.")),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "on", "a:b"]), inner),
    max_leaves=5,
)


@given(st.sampled_from(["", "kept: 1\n", "{kept: 1}"]), _VALUES)
def test_whatever_is_written_is_read_back(tmp_path_factory, text, value):
    (path := tmp_path_factory.getbasetemp() / "written.yaml").write_text(text)
    with edit_yaml(path) as config:
        config["value"] = value
    assert read_yaml(path)["value"] == value


def test_a_file_that_would_not_read_back_as_meant_is_left_as_it_was(tmp_path):
    (path := tmp_path / "config.yaml").write_text("model: !unknown tag\n")
    with pytest.raises(RetinueError, match="by hand"), edit_yaml(path) as config:
        config["other"] = 1
    assert path.read_text() == "model: !unknown tag\n"
