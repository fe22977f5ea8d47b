"""POST /api/v1/write."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

from henka_service.api.context import service_of
from henka_service.api.reference import answers
from henka_service.api.wire import PROTOBUF, content_type, decoded, takes, unreadable
from henka_service.errors import UnsupportedError
from henka_service.ingest.remote_write import V1, V2, Write, decode_v1, decode_v2

router = APIRouter(tags=["points"])


@router.post("/api/v1/write", status_code=204, responses=answers(None, 400, 413, 415), openapi_extra=takes(PROTOBUF))
async def remote_write(request: Request) -> Response:
    """Take samples from Prometheus or vmagent, by remote write 1.0 or 2.0."""
    write = await read_write(request)
    faults = unreadable(await (await service_of(request)).engine.ingest(*write.batches))
    if faults:
        response: Response = PlainTextResponse(f"{len(faults)} samples refused, the rest are kept: {faults[0]}\n", 400)
    else:
        response = Response(status_code=204)
    # What was skipped on purpose counts as written: 2.0 forbids a 2xx otherwise.
    written = {"samples": max(write.samples - len(faults), 0), "histograms": write.histograms}
    for kind, count in (written | {"exemplars": write.exemplars}).items():
        response.headers[f"x-prometheus-remote-write-{kind}-written"] = str(count)
    return response


async def read_write(request: Request) -> Write:
    media, parameters = content_type(request)
    schema = parameters.get("proto", V1)
    if media not in (PROTOBUF, "") or schema not in (V1, V2):
        raise UnsupportedError(f"Content-Type must be {PROTOBUF}, with ;proto={V2} for remote write 2.0")
    if schema == V2:
        return await decoded(request, decode_v2, "snappy")
    request.app.state.family_types = types = getattr(request.app.state, "family_types", {})
    write = await decoded(request, lambda body: decode_v1(body, types), "snappy")
    if write.retyped:
        (await service_of(request)).engine.forget(V1)
    return write
