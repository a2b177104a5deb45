import pytest

pytestmark = pytest.mark.hermes


def fetch(server, bot, path):
    return server.http.get(f"/web/bots/{bot}/file", params={"path": str(path)})


def test_only_what_a_bot_made_can_be_downloaded(server, tmp_path):
    workspace, other = (server.profile(name) / "workspace" for name in ("carol", "bob"))
    for folder in (workspace, other):
        folder.mkdir(exist_ok=True)
    for path in (workspace / "page.html", workspace / ".env", other / "theirs.txt", tmp_path / "mine.txt"):
        path.write_text("<script>1</script>")
    (workspace / "link.txt").symlink_to(tmp_path / "mine.txt")
    made = fetch(server, "carol", "page.html")
    assert made.text == "<script>1</script>"
    assert made.headers["content-type"] == "application/octet-stream"
    assert made.headers["content-disposition"].startswith("attachment")
    others = [
        "../config.yaml",
        ".env",
        "link.txt",
        other / "theirs.txt",
        tmp_path / "mine.txt",
        ".",
        "a\0",
        "x" * 999,
    ]
    assert {fetch(server, "carol", path).status_code for path in others} == {404}
    assert [file["name"] for file in server.get("/web/bots/carol/files")["files"]] == ["page.html"]


def test_in_a_folder_of_the_persons_only_what_the_bots_turns_wrote_counts(server, tmp_path):
    (tmp_path / "diary.txt").write_text("mine")
    server.add_profile("lodger", {"terminal": {"cwd": str(tmp_path)}})
    server.ask("lodger", "run echo made > made.txt")
    assert fetch(server, "lodger", "made.txt").text == "made\n"
    assert fetch(server, "lodger", "diary.txt").status_code == 404
