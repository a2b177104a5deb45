"""OpenAI's Responses."""

import json
import uuid

from .base import CACHED, FRESH, KEY, OUTPUT, REASONING, Provider
from .chat import OpenAIErrors


def _as_message(item):
    match item.get("type", "message"):
        case "function_call":
            return {"role": "assistant", "tool_calls": [{"id": item["call_id"]}]}
        case "function_call_output":
            return {"role": "tool", "tool_call_id": item["call_id"], "content": item["output"]}
        case "reasoning":
            return {"role": "assistant"}
    return item


def _items(answer):
    if answer.reasoning:
        yield {"type": "reasoning", "summary": [{"type": "summary_text", "text": answer.reasoning}]}
    if answer.text:
        content = [{"type": "output_text", "text": answer.text, "annotations": []}]
        yield {"type": "message", "role": "assistant", "status": "completed", "content": content}
    for name, arguments in answer.calls:
        call = {"call_id": f"call_{uuid.uuid4().hex[:12]}", "name": name, "arguments": json.dumps(arguments)}
        yield {"type": "function_call", "status": "completed"} | call


class OpenAIResponses(OpenAIErrors, Provider):
    id, model, base, route = "openai-api", "gpt-5", "/v1", "/v1/responses"

    def environment(self):
        return {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": self.url}

    def add_bot(self, server, name, **config):
        model = {"provider": self.id, "default": self.model, "base_url": self.url, "context_length": 200_000}
        super().add_bot(server, name, model=model | {"api_mode": "codex_responses"}, **config)

    def as_chat(self, body):
        if any(tool["type"] == "function" and "name" not in tool for tool in body.get("tools") or []):
            raise self.invalid("Missing required parameter: 'tools[0].name'.")
        messages = [{"role": "system", "content": body.get("instructions")}, *map(_as_message, body["input"])]
        return body | {
            "messages": messages,
            "tools": [{"function": tool} for tool in body.get("tools") or []],
        }

    def events(self, answer):
        response = {"id": "resp_1", "object": "response", "created_at": 0, "model": self.model, "output": []}
        yield {"type": "response.created", "response": response | {"status": "in_progress"}}
        prefixes = {"reasoning": "rs", "message": "msg", "function_call": "fc"}
        items = [item | {"id": f"{prefixes[item['type']]}_{uuid.uuid4().hex}"} for item in _items(answer)]
        for index, item in enumerate(items):
            place = {"output_index": index}
            begun = item | {"status": "in_progress"} | ({"content": []} if "content" in item else {})
            yield {"type": "response.output_item.added", "item": begun} | place
            if item["type"] == "message":
                delta = {"item_id": item["id"], "content_index": 0, "delta": answer.text}
                yield {"type": "response.output_text.delta"} | delta | place
            yield {"type": "response.output_item.done", "item": item} | place
        usage = {
            "input_tokens": FRESH + CACHED,
            "input_tokens_details": {"cached_tokens": CACHED},
            "output_tokens": OUTPUT,
            "output_tokens_details": {"reasoning_tokens": REASONING},
            "total_tokens": FRESH + CACHED + OUTPUT,
        }
        ended = {"status": "completed", "output": items, "usage": usage}
        yield {"type": "response.completed", "response": response | ended}
