"""Loopback stand-ins for model providers, each in its own protocol, with its own errors and usage fields."""

from .anthropic import AnthropicMessages
from .base import KEY, Answer, Failure, Provider
from .chat import ChatCompletions
from .gemini import Gemini
from .responses import OpenAIResponses

__all__ = [
    "KEY",
    "Answer",
    "AnthropicMessages",
    "ChatCompletions",
    "Failure",
    "Gemini",
    "OpenAIResponses",
    "Provider",
]
