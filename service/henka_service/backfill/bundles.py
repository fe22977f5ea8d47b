"""The server joins a group's history from one request, so its members must travel together."""

from collections import defaultdict
from collections.abc import Mapping

from henka_service.config import Config
from henka_service.groups.members import places_of
from henka_service.prometheus.remote import Remote
from henka_service.series import Series


def server_groups(server: Remote) -> Config:
    """A configuration with just the server's groups."""
    response = server.request("GET", "v1/groups")
    if not response.is_success:
        raise server.refusal(response)
    return Config.model_validate(response.json())


def bundles(feeds: Mapping[str, list[Series]], config: Config) -> list[list[str]]:
    """Given the streams that each source series feeds: the sets of those series that joined streams tie together."""
    by_stream = defaultdict[str, list[str]](list)
    for key, streams in feeds.items() if config.groups else ():
        for place in (place for series in streams for place in places_of(config, series)):
            by_stream[place.id].append(key)
    homes: dict[str, list[str]] = {}
    for keys in by_stream.values():
        parts = {id(part): part for part in (homes.setdefault(key, [key]) for key in keys)}
        largest = max(parts.values(), key=len)
        for part in parts.values():
            if part is not largest:
                largest += part
                homes.update(dict.fromkeys(part, largest))
    return list({id(bundle): bundle for bundle in homes.values()}.values())
