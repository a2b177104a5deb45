"""The OpenAPI document, with who may call each route and how it refuses."""

from __future__ import annotations

from typing import Any

from fastapi.openapi.utils import get_openapi
from fastapi.routing import APIRoute
from pydantic import BaseModel, Field

from ..access.owner import PASSWORD_HEADER, require_owner
from ..machines.protocol import MANAGE_HEADER
from .guard import PAIRING, PEER_PATHS, PUBLIC, opens_to_manage_key


class Refusal(BaseModel):
    error: str = Field(description="One line with the cause and the remedy")


_REFUSAL = {
    "description": "A refusal",
    "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Refusal"}}},
}


def _security(route: APIRoute, method: str) -> list[dict[str, list[str]]]:
    """The alternatives, each of which names the schemes that it needs together."""
    if route.path in PUBLIC:
        return []
    if route.path == PAIRING:
        return [{"password": []}]
    if route.path.startswith(PEER_PATHS):
        return [{"machineKey": []}, {"manageKey": []}]
    if any(depends.dependency is require_owner for depends in route.dependencies):
        return [{"device": []}, {"token": [], "password": []}]
    schemes = ["device", "token", *(["manageKey"] if opens_to_manage_key(method, route.path) else [])]
    return [{scheme: []} for scheme in schemes]


def describe(routes: list[APIRoute], cookie: str) -> dict[str, Any]:
    document = get_openapi(title="Retinue", version="1", routes=routes)
    document["components"]["schemas"]["Refusal"] = Refusal.model_json_schema()
    document["components"]["securitySchemes"] = {
        "token": {"type": "http", "scheme": "bearer", "description": "The token in `retinue/server.json`"},
        "device": {"type": "apiKey", "in": "cookie", "name": cookie, "description": "A signed-in browser"},
        "password": {
            "type": "apiKey",
            "in": "header",
            "name": PASSWORD_HEADER,
            "description": "The owner's, percent-encoded. Any route that needs it answers 428 without it",
        },
        "machineKey": {"type": "http", "scheme": "bearer", "description": "Another machine's message key"},
        "manageKey": {
            "type": "apiKey",
            "in": "header",
            "name": MANAGE_HEADER,
            "description": "Its manage key",
        },
    }
    for route in routes:
        for method in route.methods if route.include_in_schema and route.methods else ():
            operation = document["paths"][route.path_format][method.lower()]
            operation["security"] = _security(route, method)
            operation["responses"].pop("422", None)  # Invalid input is refused like anything else.
            operation["responses"]["default"] = _REFUSAL
    return document
