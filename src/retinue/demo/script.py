"""The demo's model: a few rules that show off bots, and say that they are scripted."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator

from ..hermes.sessions import SILENT
from ..scripted.model import Reply, Request

_TRY = (
    "I am a scripted model, so I know only a few moves. Try:\n\n"
    "- `ask @researcher about octopuses`, and I consult a teammate\n"
    "- `clean up`, and I ask before running a command\n"
    "- `help me choose`, and I ask you a question"
)


def _typed(text: str) -> Iterator[str]:
    for word in re.findall(r"\S+\s*", text):
        time.sleep(0.02)
        yield word


def _after_tool(result: str) -> str:
    return f"The tool answered:\n\n```json\n{result[:400]}\n```"


def _answer(request: Request) -> str | Reply:
    prompt = request.prompt
    quoted = " ".join(re.findall(r"^> (.*)", prompt, re.MULTILINE))
    me = re.search(r"^You:\n- [^:]+: (.*)", request.system, re.MULTILINE)
    if request.tool_result is not None:
        return _after_tool(request.tool_result)
    if "Introduce yourself" in prompt:
        return f"Hello! I am {me[1] if me else 'a bot'}\n\n{_TRY}"
    if prompt.startswith("New in the room"):
        return "A real model would give its view here; I am scripted." if "The person:" in prompt else SILENT
    if prompt.startswith("Message from"):
        return f"You asked “{quoted}” A real model would look into it; this answer is scripted."
    if sender := re.match(r"Reply from your teammate (\S+):", prompt):
        return f"{sender[1]} has answered:\n\n> {quoted}"
    if mention := re.search(r"mentions your teammates: ([^.,]+)", prompt):
        topic = prompt.partition("\n")[0].partition("about")[2].strip(" ?.") or "this"
        return Reply(
            calls=[("message_agent", {"target": mention[1], "message": f"What do you know of {topic}?"})]
        )
    if "clean up" in prompt.lower():
        return Reply(calls=[("terminal", {"command": "rm -rf ./old-drafts"})])
    if "choose" in prompt.lower() and "clarify" in request.tools:
        question = {"question": "Which tone do you want?", "choices": ["Formal", "Friendly"]}
        several = "questions" in request.tools["clarify"]["parameters"]["properties"]
        return Reply(calls=[("clarify", {"questions": [question]} if several else question)])
    return _TRY


def script(request: Request) -> Reply:
    answer = _answer(request)
    return answer if isinstance(answer, Reply) else Reply(_typed(answer))
