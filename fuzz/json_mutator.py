"""Changing bytes seldom leaves JSON valid, so half the mutations change the parsed document."""

import json
import random

import atheris

_VALUES = [
    *(None, True, 0, -1, 0.5, 2**63, 2**64, 10**400, 1e11, 2e14, 1e308, float("nan"), float("inf"), [], {}, [[]]),
    *("", "NaN", "-Infinity", "1e400", "²", "\ud800", "\0", "__name__", "delta", "0001-01-01T00:00:00+23:59"),
]
_KEYS = ["", "\ud800", "points", "name", "labels", "type", "time", "value", "times", "values", "intValue", "boolValue"]


def mutate(body, longest, seed):
    chance = random.Random(seed)
    try:
        document = [json.loads(body)]
    except (ValueError, RecursionError):
        document = None
    if document is None or chance.random() < 0.5:
        return atheris.Mutate(body, longest)
    places = list(_places(document))
    (holder, key), (other, other_key) = chance.choice(places), chance.choice(places)
    value = json.loads(json.dumps(chance.choice([other[other_key], chance.choice(_VALUES)])))
    match chance.randrange(3):
        case 0 if holder is not document:
            del holder[key]
        case 1 if isinstance(holder, dict):
            holder[chance.choice([*_KEYS, str(other_key)])] = value
        case 1:
            holder.append(value)
        case _:
            holder[key] = value
    return json.dumps(document[0], separators=(",", ":")).encode()[:longest]


def _places(holder):
    for key in holder if isinstance(holder, dict) else range(len(holder)) if isinstance(holder, list) else ():
        yield holder, key
        yield from _places(holder[key])
