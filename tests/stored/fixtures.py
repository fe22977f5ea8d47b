"""Where the fixtures are, and what is asked of a server when they are written and when they are opened."""

import gzip
from pathlib import Path

FOLDER = Path(__file__).parent / "fixtures"


def unpacked(name):
    return gzip.decompress((FOLDER / f"{name}.gz").read_bytes())


def _get(client, path):
    return client.get(f"/v1/{path}").raise_for_status()


def holdings(client):
    lists = {what: _get(client, what).json()[what] for what in ("streams", "alerts", "incidents", "mutes", "models")}
    return {
        **{what: sorted(each.get("id") or each["name"] for each in found) for what, found in lists.items()},
        "marks": _get(client, "marks").text.count("\n"),
    }


def carry_on(client, points):
    """Send more points. Return each stream's count and last scores, a group's among them, and all the alerts."""
    rejected = client.post("/v1/points", json=points).json()["rejected"]
    assert not rejected, rejected[0]["detail"]
    streams = [_get(client, f"streams/{each['id']}").json() for each in _get(client, "streams").json()["streams"]]
    return {
        "points": {each["name"]: each["points"] for each in streams},
        "scores": {each["name"]: [point["score"] for point in each["recent"][-64:]] for each in streams},
        "alerts": [[each["id"], each["kind"], each["status"]] for each in _get(client, "alerts").json()["alerts"]],
    }
