"""GET /v1/groups."""

import msgspec
from fastapi import APIRouter, Response

from henka_service.api.context import Context, as_json
from henka_service.api.reference import answers

router = APIRouter(tags=["streams"])


class GroupObject(msgspec.Struct):
    """As in the configuration. `step` and `wait` are in seconds."""

    name: str
    by: tuple[str, ...]
    step: float
    wait: float
    variables: dict[str, str]
    derived: dict[str, str]


class GroupList(msgspec.Struct):
    groups: list[GroupObject]


@router.get("/v1/groups", responses=answers(GroupList))
async def list_groups(service: Context) -> Response:
    """The groups that this server joins. `henka backfill` reads them, to send each one's members together."""
    found = [
        GroupObject(
            group.name,
            group.by,
            group.step / 1000,
            group.open_steps * group.step / 1000,
            {name: selector.text for name, selector in group.variables.items()},
            {name: formula.text for name, formula in group.derived.items()},
        )
        for group in service.config.groups
    ]
    return as_json(GroupList(found))
