"""OpenAI's Chat Completions, which local servers speak too."""

import json
import uuid

from .base import CACHED, FRESH, OUTPUT, REASONING, Failure, Provider


def error(status, message, type, code=None, **headers):
    return Failure(
        status, {"error": {"message": message, "type": type, "param": None, "code": code}}, headers
    )


class OpenAIErrors:
    wrong_key = error(
        401, "Incorrect API key provided: sk-wr***789.", "invalid_request_error", "invalid_api_key"
    )
    no_credit = error(
        429,
        "You exceeded your current quota, please check your plan and billing details.",
        "insufficient_quota",
        "insufficient_quota",
    )
    no_model = error(
        404,
        "The model `x` does not exist or you do not have access to it.",
        "invalid_request_error",
        "model_not_found",
    )
    overloaded = error(503, "The engine is currently overloaded, please try again later.", "server_error")

    @staticmethod
    def rate_limit(seconds):
        said = "Rate limit reached on tokens per min (TPM): Limit 30000, Used 29000, Requested 16000."
        return error(429, said, "tokens", "rate_limit_exceeded", **{"Retry-After": str(seconds)})

    @staticmethod
    def invalid(message):
        return error(400, message, "invalid_request_error")


class ChatCompletions(OpenAIErrors, Provider):
    id, model, base, route = "custom", "local-model", "/v1", "/v1/chat/completions"

    def as_chat(self, body):
        return body

    def whole(self, answer):
        chunks = [chunk for chunk in self.events(answer) if chunk != "[DONE]"]
        choices = [chunk["choices"][0] for chunk in chunks if chunk["choices"]]
        calls = [call for choice in choices for call in choice["delta"].get("tool_calls", [])]
        message = {"role": "assistant", "content": answer.text, "tool_calls": calls or None}
        choice = {"index": 0, "message": message, "finish_reason": choices[-1]["finish_reason"]}
        return chunks[-1] | {"object": "chat.completion", "choices": [choice]}

    def events(self, answer):
        def chunk(delta, finish=None):
            return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

        head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 0, "model": self.model}
        if answer.reasoning:
            yield chunk({"role": "assistant", "reasoning_content": answer.reasoning})
        yield chunk({"role": "assistant", "content": answer.text})
        for index, (name, arguments) in enumerate(answer.calls):
            function = {"name": name, "arguments": json.dumps(arguments)}
            call = {"index": index, "id": f"call_{uuid.uuid4().hex[:12]}", "type": "function"}
            yield chunk({"tool_calls": [call | {"function": function}]})
        yield chunk({}, "tool_calls" if answer.calls else "stop")
        if answer.has_usage:
            usage = {
                "prompt_tokens": FRESH + CACHED,
                "completion_tokens": OUTPUT,
                "total_tokens": FRESH + CACHED + OUTPUT,
                "prompt_tokens_details": {"cached_tokens": CACHED},
                "completion_tokens_details": {"reasoning_tokens": REASONING},
            }
            yield head | {"choices": [], "usage": usage}
        yield "[DONE]"
