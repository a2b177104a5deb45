from retinue.hermes.documents import edit_yaml
from tests.support.server import call, echo


def move(server, bot, folder):
    folder.mkdir()
    (folder / "AGENTS.md").write_text(f"The rules of {folder.name}.")
    with edit_yaml(server.profile(bot) / "config.yaml") as config:
        config["terminal"] = {"cwd": str(folder)}


def test_the_bot_chat_follows_its_folder_even_while_it_has_a_background_job(team, tmp_path):
    team.add_profile("mover")
    team.ask("mover", "hello")
    move(team, "mover", tmp_path / "first")
    assert f'"{tmp_path}/first"' in team.ask("mover", "run pwd")
    assert "The rules of first." in team.model.requests[-1].system

    job = call("terminal", command=f"until [ -e {tmp_path}/end ]; do sleep 0.2; done", background=True)
    team.model.script = lambda request: "Started." if request.tool_result else job
    team.ask("mover", "start a job")
    team.model.script, worker = echo, team.workers()["mover"]
    move(team, "mover", tmp_path / "second")
    assert f'"{tmp_path}/second"' in team.ask("mover", "run pwd")
    assert "The rules of second." in team.model.requests[-1].system
    assert "The rules of first." not in team.model.requests[-1].system
    assert team.workers()["mover"] == worker
    (tmp_path / "end").touch()
    team.request("DELETE", "/bots/mover", owner=True)
