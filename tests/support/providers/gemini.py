"""Gemini's generateContent."""

import json

from .base import CACHED, FRESH, KEY, OUTPUT, REASONING, Failure, Provider


def error(status, name, message, *details):
    return Failure(
        status, {"error": {"code": status, "message": message, "status": name, "details": details}}
    )


class Gemini(Provider):
    # Hermes speaks this protocol to an address that has this name anywhere in it.
    id, model, base = "gemini", "gemini-2.5-pro", "/generativelanguage.googleapis.com/v1beta"
    route = f"{base}/models/{model}:streamGenerateContent"
    key_header = "x-goog-api-key"
    wrong_key = error(
        400,
        "INVALID_ARGUMENT",
        "API key not valid. Please pass a valid API key.",
        {"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "API_KEY_INVALID"},
    )
    no_credit = error(429, "RESOURCE_EXHAUSTED", "Your prepayment credits are depleted.")
    no_model = error(404, "NOT_FOUND", "models/x is not found for API version v1beta.")
    overloaded = error(503, "UNAVAILABLE", "The model is overloaded. Please try again later.")

    @staticmethod
    def rate_limit(seconds):
        """It has the words of OpenAI's `insufficient_quota`, and no Retry-After."""
        return error(
            429,
            "RESOURCE_EXHAUSTED",
            "You exceeded your current quota, please check your plan and billing details.\n"
            f"Please retry in {seconds}.0s.",
            {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{seconds}s"},
        )

    @staticmethod
    def invalid(message):
        return error(400, "INVALID_ARGUMENT", message)

    def environment(self):
        return {"GEMINI_API_KEY": KEY, "GEMINI_BASE_URL": self.url}

    def as_chat(self, body):
        messages = [{"role": "system", "content": body.get("systemInstruction", {}).get("parts")}]
        for content in body["contents"]:
            if not (parts := content["parts"]):
                raise self.invalid("contents.parts must not be empty.")
            for result in (part["functionResponse"] for part in parts if "functionResponse" in part):
                text = json.dumps(result["response"])
                messages.append({"role": "tool", "tool_call_id": result["name"], "content": text})
            calls = [{"id": part["functionCall"]["name"]} for part in parts if "functionCall" in part]
            if (texts := [part for part in parts if "text" in part]) or calls:
                role = "assistant" if content["role"] == "model" else "user"
                messages.append({"role": role, "content": texts, "tool_calls": calls})
        declared = [one for tool in body.get("tools") or [] for one in tool["functionDeclarations"]]
        return body | {"messages": messages, "tools": [{"function": one} for one in declared]}

    def events(self, answer):
        def chunk(parts, **more):
            return {"candidates": [{"content": {"role": "model", "parts": parts}, "index": 0} | more]}

        if answer.reasoning:
            yield chunk([{"text": answer.reasoning, "thought": True}])
        if answer.text:
            yield chunk([{"text": answer.text}])
        calls = [
            {"functionCall": {"name": name, "args": arguments}, "thoughtSignature": "c2lnbmVk"}
            for name, arguments in answer.calls
        ]
        usage = {
            "promptTokenCount": FRESH + CACHED,
            "cachedContentTokenCount": CACHED,
            "candidatesTokenCount": OUTPUT - REASONING,
            "thoughtsTokenCount": REASONING,
            "totalTokenCount": FRESH + CACHED + OUTPUT,
        }
        yield chunk(calls or [{"text": ""}], finishReason="STOP") | {"usageMetadata": usage}
