"""From `--method`, `--option` and their like to models that are ready to be fitted."""

from collections.abc import Mapping, Sequence
from typing import Any

from henka.errors import InputError
from henka.fitted import METHODS, Model
from henka.fitted.options import COMMON


def chosen_models(methods: Sequence[str], options: Sequence[str], common: Mapping[str, Any]) -> list[Model]:
    """An option goes to each method that has it, or as METHOD.NAME to that one alone."""
    given = pairs(options, "--option", "neighbours=5")
    models, used = [], set[str]()
    for method in dict.fromkeys(methods or METHODS):
        accepted = {*METHODS[Model(method).method].accepted, *COMMON}
        keys = [key for key in given if key in accepted or (len(methods) == 1 and "." not in key)]
        keys += [key for key in given if key.startswith(f"{method}.")]
        own = {key.removeprefix(f"{method}."): given[key] for key in keys}
        models.append(Model(method, **{name: it for name, it in common.items() if it is not None} | own))
        used.update(keys)
    if unused := given.keys() - used:
        raise InputError(f"--option {min(unused)}: none of the chosen methods has it")
    return models


def pairs(texts: Sequence[str], flag: str, example: str) -> dict[str, str]:
    found = {}
    for text in texts:
        name, equals, value = map(str.strip, text.partition("="))
        if not (name and equals):
            raise InputError(f"{flag} takes NAME=VALUE, as in {example}, got {text!r}")
        found[name] = value
    return found


def share(text: str | None, flag: str) -> float | None:
    try:
        return None if text is None else float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise InputError(f"{flag} takes a share, such as 0.01 or 1%, got {text!r}") from None
