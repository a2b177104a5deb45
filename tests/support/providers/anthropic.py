"""Anthropic's Messages."""

import json
import uuid

from .base import CACHED, FRESH, KEY, OUTPUT, Failure, Provider

_WRITTEN = 60  # Of the fresh input, to the cache.
_MOST_BREAKPOINTS = 4


def error(status, type, message, **headers):
    return Failure(status, {"type": "error", "error": {"type": type, "message": message}}, headers)


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


class AnthropicMessages(Provider):
    # Hermes sends this provider's key to another host only if the path ends so.
    id, model, base, route = "anthropic", "claude-sonnet-4-6", "/anthropic", "/anthropic/v1/messages"
    key_header = "x-api-key"
    wrong_key = error(401, "authentication_error", "invalid x-api-key")
    no_credit = error(
        400,
        "invalid_request_error",
        "Your credit balance is too low to access the Anthropic API. Please go to Plans & Billing.",
    )
    no_model = error(404, "not_found_error", "model: x")
    overloaded = error(529, "overloaded_error", "Overloaded")

    @staticmethod
    def rate_limit(seconds):
        said = "This request would exceed the rate limit of 30,000 input tokens per minute."
        return error(429, "rate_limit_error", said, **{"retry-after": str(seconds)})

    @staticmethod
    def invalid(message):
        return error(400, "invalid_request_error", message)

    def environment(self):
        return {"ANTHROPIC_API_KEY": KEY}

    def as_chat(self, body):
        if json.dumps(body).count('"cache_control"') > _MOST_BREAKPOINTS:
            raise self.invalid("A maximum of 4 blocks with cache_control may be provided.")
        if body["messages"][-1]["role"] != "user":
            raise self.invalid("This model does not support assistant message prefill.")
        messages = [{"role": "system", "content": body.get("system")}]
        for message in body["messages"]:
            blocks = _blocks(message["content"])
            texts = [block for block in blocks if block["type"] == "text"]
            if not blocks or not all(block["text"].strip() for block in texts):
                raise self.invalid("messages: text content blocks must contain non-whitespace text")
            messages += [
                {"role": "tool", "tool_call_id": block["tool_use_id"], "content": block["content"]}
                for block in blocks
                if block["type"] == "tool_result"
            ]
            if (calls := [block for block in blocks if block["type"] == "tool_use"]) or texts:
                messages.append({"role": message["role"], "content": texts, "tool_calls": calls})
        tools = [
            {"function": tool | {"parameters": tool["input_schema"]}} for tool in body.get("tools") or []
        ]
        return body | {"messages": messages, "tools": tools}

    def events(self, answer):
        usage = {
            "input_tokens": FRESH - _WRITTEN,
            "cache_creation_input_tokens": _WRITTEN,
            "cache_read_input_tokens": CACHED,
            "output_tokens": 1,
        }
        message = {"id": "msg_1", "type": "message", "role": "assistant", "model": self.model, "content": []}
        yield {"type": "message_start", "message": message | {"stop_reason": None, "usage": usage}}
        yield {"type": "ping"}
        blocks = []
        if answer.reasoning:
            delta = {"type": "thinking_delta", "thinking": answer.reasoning}
            blocks.append(({"type": "thinking", "thinking": "", "signature": "c2lnbmVk"}, delta))
        if answer.text:
            blocks.append(({"type": "text", "text": ""}, {"type": "text_delta", "text": answer.text}))
        for name, arguments in answer.calls:
            block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex[:12]}", "name": name, "input": {}}
            blocks.append((block, {"type": "input_json_delta", "partial_json": json.dumps(arguments)}))
        for index, (block, delta) in enumerate(blocks):
            yield {"type": "content_block_start", "index": index, "content_block": block}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        ended = {"stop_reason": "tool_use" if answer.calls else "end_turn", "stop_sequence": None}
        yield {"type": "message_delta", "delta": ended, "usage": {"output_tokens": OUTPUT}}
        yield {"type": "message_stop"}
