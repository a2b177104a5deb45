import pytest

from retinue import web
from retinue.api.app import create_app


@pytest.fixture
def document(local):
    return create_app(local.team, "127.0.0.1", web.routers(local.team)).openapi()


def operations(document):
    return {
        (method, path): one for path, methods in document["paths"].items() for method, one in methods.items()
    }


def test_every_route_declares_its_answer_and_its_refusals(document):
    def is_declared(response):
        schemas = [content.get("schema", {}) for content in response.get("content", {}).values()]
        return schemas and all(
            schema and schema.get("additionalProperties") is not True for schema in schemas
        )

    for name, operation in operations(document).items():
        success, refusal = operation["responses"].values()
        assert is_declared(success) and is_declared(refusal), name


def test_every_route_declares_who_may_call_it(document):
    security = {name: operation["security"] for name, operation in operations(document).items()}
    assert {path for (_, path), needs in security.items() if not needs} == {"/api/signin"}
    assert security["get", "/api/bots"] == [{"device": []}, {"token": []}]
    assert security["post", "/api/keys"] == [{"device": []}, {"token": [], "password": []}]
    assert {"manageKey": []} in security["delete", "/api/bots/{name}"]
    used = {scheme for needs in security.values() for together in needs for scheme in together}
    assert used == document["components"]["securitySchemes"].keys()
