"""msgspec's types in the OpenAPI document, which FastAPI builds only from pydantic's."""

from typing import Any

import msgspec
from fastapi import FastAPI

_COMPONENTS: dict[str, Any] = {}


def json_content(kind: Any, **examples: Any) -> dict[str, Any]:
    """A request's or a response's `content`."""
    (schema,), components = msgspec.json.schema_components([kind], ref_template="#/components/schemas/{name}")
    for name, component in components.items():
        if _COMPONENTS.setdefault(name, component) != component:
            raise TypeError(f"two of the API's types are named {name}, so the reference would show one for the other")
    named = {name.replace("_", " "): {"value": value} for name, value in examples.items()}
    return {"content": {"application/json": {"schema": schema} | ({"examples": named} if named else {})}}


class Problem(msgspec.Struct):
    error: str


def answers(kind: Any, *errors: int, **examples: Any) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`: `kind`, unless it is None, and these error statuses."""
    success: dict[int | str, dict[str, Any]] = {} if kind is None else {200: json_content(kind, **examples)}
    return success | {status: json_content(Problem) for status in (*errors, 503)}


def complete_reference(app: FastAPI) -> None:
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        document = generate()
        components = document.setdefault("components", {})
        components.setdefault("schemas", {}).update(_COMPONENTS)
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return document | {"security": [{"token": []}, {}]}

    app.openapi = openapi  # type: ignore[method-assign]
