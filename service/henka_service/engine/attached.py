"""The models that rules attach to streams.

A rule gives a model's name. A stream's settings hold a reference to the exact model, so that another upload means
other settings, and a tail replays under the model that scored it.
"""

import json
import time
from collections.abc import Sequence
from dataclasses import replace

import structlog

from henka.errors import InputError
from henka.fitted import Model
from henka.monitor.fleet import Fleet
from henka.monitor.settings import Settings
from henka_service.engine.cohort import header_of, read_header
from henka_service.engine.directory import Directory
from henka_service.errors import DamagedError
from henka_service.tables.models import Models

Choice = tuple[Settings, str | None]
"""The settings that a stream gets, and why they leave out the model that its rule names."""

_REMEMBERED_CHOICES = 16_384
_RETRY_SECONDS = 10
_log = structlog.get_logger()


def choose(settings: Settings, variables: tuple[str, ...], reference: str, model: Model | str) -> Choice:
    """In place of one that is not to be had, `model` says why."""
    name = settings.model or reference
    if not isinstance(model, str):
        try:
            Fleet(attached := replace(settings, model=reference), variables, model=model)
        except InputError as error:
            model = f"does not fit: {error}"
        else:
            return attached, None
    return replace(settings, model=None), f"scored without the model {name}, which {model}"


class Attached:
    """One call at a time."""

    def __init__(self, models: Models, directory: Directory) -> None:
        self._models, self._directory = models, directory
        self._references: dict[str, str] = {}
        """By the names that rules use. Empty if there is no such model."""
        self._known: dict[str, Model | str] = {"": "has not been uploaded"}
        self._retry_at = 0.0
        self._choices: dict[tuple[Settings, tuple[str, ...]], Choice] = {}

    async def refresh(self) -> None:
        """Notice what any server has uploaded or deleted. Streams follow at their next point."""
        if not (names := self._directory.config.models):
            return
        uploaded = await self._models.references()
        wanted = {name: uploaded.get(name, "") for name in names}
        is_unread = any(reference and isinstance(self._known.get(reference), str) for reference in wanted.values())
        # A damaged model that is uploaded again has the same reference.
        if wanted == self._references and not (is_unread and time.monotonic() > self._retry_at):
            return
        self._references = {name: it and await self._attach(name, it) for name, it in wanted.items()}
        self._known = {reference: self._known[reference] for reference in ("", *self._references.values())}
        self._choices, self._retry_at = {}, time.monotonic() + _RETRY_SECONDS
        self._directory.table["settled"][:] = False

    async def _attach(self, name: str, reference: str) -> str:
        try:
            found = await self._models.attach(name)
        except (DamagedError, InputError) as error:
            self._known[reference] = f"cannot be read: {error}"
            return reference
        if found is None:
            return ""
        self._known[found.reference] = found.model
        _log.info("a model is attached", model=found.reference)
        return found.reference

    async def recall(self, snapshots: Sequence[bytes | None]) -> None:
        """Have at hand the models that these snapshots were scored with."""
        examples = {header_of(each): each for each in snapshots if each}
        wanted = {_reference_in(snapshot) for header, snapshot in examples.items() if b"@" in header}
        for reference in wanted - self._known.keys():
            try:
                self._known[reference] = await self._models.recall(reference)
            except (DamagedError, InputError) as error:
                self._known[reference] = f"cannot be read: {error}"
                _log.error("recent points replay without the model that scored them", model=reference, cause=str(error))

    def resolve(self, settings: Settings | None, variables: tuple[str, ...]) -> Settings | None:
        """From the settings that the rules give to those that the stream gets."""
        return self._choose(settings, variables)[0] if settings and settings.model else settings

    def problem(self, settings: Settings, variables: tuple[str, ...]) -> str | None:
        problem = settings.model and self._choose(settings, variables)[1]
        return f"it is {problem}" if problem else None

    def named_by(self, settings: Settings | None) -> Model | None:
        model = self._known.get(settings.model) if settings and settings.model else None
        return None if isinstance(model, str) else model

    def _choose(self, settings: Settings, variables: tuple[str, ...]) -> Choice:
        if (choice := self._choices.get((settings, variables))) is None:
            if len(self._choices) >= _REMEMBERED_CHOICES:
                self._choices.clear()
            reference = self._references.get(settings.model or "", "")
            choice = self._choices[settings, variables] = choose(settings, variables, reference, self._known[reference])
            if choice[1]:
                _log.warning("a rule's model is not in use", variables=variables, cause=f"streams are {choice[1]}")
        return choice


def _reference_in(snapshot: bytes) -> str:
    """Empty if there is none. Damage is for the cache to report."""
    try:
        return json.loads(read_header(snapshot).settings or "{}").get("model") or ""
    except ValueError:
        return ""
