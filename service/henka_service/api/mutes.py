"""Mutes: keep matching alerts from notifying for a while."""

from collections.abc import Mapping

import msgspec
from fastapi import APIRouter, Request, Response

from henka.errors import InputError
from henka_service.alerting import records
from henka_service.alerting.mutes import MOST_MUTES, Mute, MuteRequest, muting
from henka_service.api.bodies import read_json
from henka_service.api.context import as_json
from henka_service.api.dispatching import Dispatching
from henka_service.api.reference import answers, json_content
from henka_service.errors import NotFoundError
from henka_service.store.dispatch import DispatchStore
from henka_service.times import now

router = APIRouter(prefix="/v1/mutes", tags=["incidents"])

_BODY = json_content(MuteRequest, two_hours={"match": '{host="db1"}', "for": "2h", "comment": "new disks"})


class Mutes(msgspec.Struct):
    mutes: list[Mute]


async def mutes_on(store: DispatchStore, labels: Mapping[str, str]) -> list[Mute]:
    """Those in force now. `labels` holds the name as `__name__`."""
    mutes = await records.read(store, "mutes", Mute)
    return [mute for mute in mutes.values() if muting([mute], labels, now())]


@router.post("", responses=answers(Mute, 400), openapi_extra={"requestBody": _BODY})
async def add_mute(dispatcher: Dispatching, request: Request) -> Response:
    """Matching alerts are still recorded. One that outlasts the mute notifies then."""
    asked = await read_json(request, MuteRequest, 'such as {"match": "cpu", "for": "2h"}')
    mute, store = asked.granted(now()), dispatcher.store
    if await store.count("mutes") >= MOST_MUTES:
        raise InputError(f"there can be at most {MOST_MUTES:,} mutes; delete some, or match more with each")
    await store.commit({("mutes", mute.id): records.encode(mute)})
    return as_json(mute)


@router.get("", responses=answers(Mutes))
async def list_mutes(dispatcher: Dispatching) -> Response:
    """Present and future mutes."""
    mutes = await records.read(dispatcher.store, "mutes", Mute)
    return as_json(Mutes([mute for mute in mutes.values() if mute.span.stop > now()]))


@router.delete("/{mute_id}", status_code=204, responses=answers(None, 404))
async def delete_mute(dispatcher: Dispatching, mute_id: str) -> None:
    """End a mute now."""
    if not await records.get(dispatcher.store, "mutes", Mute, mute_id):
        raise NotFoundError(f"no mute has the id {mute_id[:64]!r}; GET /v1/mutes lists them")
    await dispatcher.store.commit({("mutes", mute_id): None})
