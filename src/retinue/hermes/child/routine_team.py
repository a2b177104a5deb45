"""The team in a routine's run: its tool for messages, and going on when the answers have come."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from . import equipment, patches, turn_end
from .call import request
from .channel import Params


@dataclass
class Conversation:
    """The run's own agent, as opposed to its subagents."""

    text: str  # Follows the job's prompt, or the earlier sessions when the run goes on.
    briefing: str
    tools: list[Params]
    supervised: bool
    earlier_sessions: list[str]
    said: list[str] = field(default_factory=list)
    _agent: Any = None

    @property
    def session(self) -> str:
        return str(self._agent.session_id) if self._agent else ""

    def install(self) -> None:
        equipment.register_hooks("retinue-routine", self._equip, self._run_tool)
        patches.AGENT_RUN.apply(self._run)
        patches.TOOL_STEP.apply(self._note_words)
        turn_end.install()
        if self.supervised:
            patches.JOB_APPROVAL_MODE.return_always("deny")
            patches.APPROVAL_SETTINGS.apply(lambda stock: stock() | {"mode": "manual"})

    def _run(self, stock: Callable[..., Params], agent: Any, *arguments: Any, **options: Any) -> Params:
        if self._agent:
            return stock(agent, *arguments, **options)
        self._agent = agent
        if not self.earlier_sessions:
            task, *others = arguments
            return stock(agent, "\n\n".join(filter(None, [task, self.text])), *others, **options)
        stored = map(agent._session_db.get_messages_as_conversation, self.earlier_sessions)
        history = [message for messages in stored for message in messages]
        return stock(agent, self.text, **options | {"conversation_history": history})

    def _equip(self, session_id: str = "", **_: Any) -> None:
        if session_id == self.session:
            equipment.equip(self._agent, self.briefing, self.tools)

    def _note_words(
        self, stock: Callable[..., Any], agent: Any, message: Any, *arguments: Any, **options: Any
    ) -> Any:
        if agent is self._agent and isinstance(message.content, str):
            self.said.append(agent._strip_think_blocks(message.content))
        return stock(agent, message, *arguments, **options)

    def _run_tool(self, tool_name: str, args: Params, next_call: Callable[[Params], Any], **call: Any) -> Any:
        if call.get("session_id") != self.session or all(tool["name"] != tool_name for tool in self.tools):
            return next_call(args)
        answer = request("tool", name=tool_name, arguments=args, call=equipment.call_id(call))
        return turn_end.tool_result(call.get("tool_call_id", ""), answer)
