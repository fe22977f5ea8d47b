"""The models that a server keeps: by name for users, and by digest for the streams that they score."""

import asyncio
import hashlib
import re
import time
from collections import OrderedDict
from typing import Any, NamedTuple

import msgspec
import numpy as np

from henka.errors import InputError
from henka.fitted import Model, ModelFileError
from henka_service import limits
from henka_service.errors import DamagedError, NotFoundError, TooLargeError
from henka_service.store.beside import models_beside
from henka_service.store.models import Entry
from henka_service.store.protocol import Store
from henka_service.times import format_time, now

_NAME = re.compile(r"\w[\w.:-]{0,127}")
_CACHED_BYTES = 256 * 2**20
_FRESH_SECONDS = 1
"""For so long a name is taken to mean the same model, unless this server changed it."""


class About(msgspec.Struct):
    name: str
    digest: str
    """The SHA-256 of its file."""
    bytes: int
    uploaded_at: str
    method: str
    columns: list[str]
    rows: int
    """The normal rows that it was fitted to."""
    threshold: float
    """The raw score that scores 1."""
    options: dict[str, Any]


class Attached(NamedTuple):
    reference: str
    model: Model


class _Loaded(NamedTuple):
    model: Model
    content: bytes


def _reference(name: str, digest: str) -> str:
    """Names one exact model, in a stream's settings."""
    return f"{name}@{digest}"


class Models:
    def __init__(self, store: Store) -> None:
        self._store = models_beside(store)
        self._loaded = OrderedDict[str, _Loaded]()
        self._named: dict[str, tuple[str, float]] = {}

    async def put(self, name: str, content: bytes) -> tuple[About, bool]:
        """What was stored, and whether the name is new."""
        if not _NAME.fullmatch(name):
            raise InputError(f"a model's name has up to 128 letters, digits and any of _ . : -, got {name[:140]!r}")
        digest, loaded = _digest(content), await asyncio.to_thread(_load, content)
        is_new = await self._store.entry(name) is None
        if is_new and len(await self._store.entries()) >= limits.MODELS:
            raise TooLargeError(f"there can be at most {limits.MODELS:,} models; delete some")
        facts = {"name": name, "digest": digest, "bytes": len(content), "uploaded_at": format_time(now())}
        about = msgspec.convert(loaded.model.describe() | facts, About)
        await self._store.put(name, Entry(digest, msgspec.json.encode(about)), content)
        self._remember(digest, loaded)
        self._forget_names()
        return about, is_new

    async def remove(self, name: str) -> None:
        if not await self._store.remove(name):
            raise _unknown(name)
        self._forget_names()

    async def about(self, name: str) -> About:
        if (entry := await self._store.entry(name)) is None:
            raise _unknown(name)
        return msgspec.json.decode(entry.about, type=About)

    async def abouts(self) -> list[About]:
        return [msgspec.json.decode(it.about, type=About) for _, it in sorted((await self._store.entries()).items())]

    async def content(self, name: str) -> bytes:
        if (found := await self._find(name)) is None:
            raise _unknown(name)
        return found[1].content

    async def current(self, name: str) -> tuple[str, Model]:
        """The digest and the model, most often with no call to the store."""
        named, moment = self._named, time.monotonic()
        digest, until = named.get(name, ("", 0))
        if moment < until and digest in self._loaded:
            return digest, self._loaded[digest].model
        if (found := await self._find(name)) is None:
            named.pop(name, None)
            raise _unknown(name)
        named[name] = found[0], moment + _FRESH_SECONDS
        return found[0], found[1].model

    async def attach(self, name: str) -> Attached | None:
        """The model of this name. The store holds on to it, since streams' tails will replay under it."""
        if (found := await self._find(name)) is None:
            return None
        digest, loaded = found
        await self._store.hold(digest, loaded.content)
        return Attached(_reference(name, digest), loaded.model)

    async def recall(self, reference: str) -> Model:
        name, _, digest = reference.rpartition("@")
        if (loaded := await self._fetch(digest)) is None:
            raise DamagedError(f"the store has lost the model {name!r} that scored this stream; upload its file again")
        return loaded.model

    async def references(self) -> dict[str, str]:
        return {name: _reference(name, entry.digest) for name, entry in (await self._store.entries()).items()}

    async def close(self) -> None:
        await self._store.close()

    async def _find(self, name: str) -> tuple[str, _Loaded] | None:
        tried = None
        while (entry := await self._store.entry(name)) and entry.digest != tried:  # It may be replaced meanwhile.
            if loaded := await self._fetch(tried := entry.digest):
                return tried, loaded
        if entry:
            raise DamagedError(f"the stored model {name!r} is damaged; upload it again")
        return None

    async def _fetch(self, digest: str) -> _Loaded | None:
        if (loaded := self._loaded.get(digest)) is None:
            content = await self._store.content(digest)
            if content is None or _digest(content) != digest:
                return None
            try:
                loaded = await asyncio.to_thread(_load, content)
            except ModelFileError as error:
                raise DamagedError(str(error)) from error
        self._remember(digest, loaded)
        return loaded

    def _remember(self, digest: str, loaded: _Loaded) -> None:
        self._loaded[digest] = loaded
        self._loaded.move_to_end(digest)
        while len(self._loaded) > limits.MODELS or sum(len(it.content) for it in self._loaded.values()) > _CACHED_BYTES:
            self._loaded.popitem(last=False)

    def _forget_names(self) -> None:
        self._named = {}  # A new one, so that a look-up now under way fills the old.


def _load(content: bytes) -> _Loaded:
    """Scores a row too, so that kernels compile here and not on the event loop."""
    model = Model.from_bytes(content)
    rows = np.ones((model.window, len(model.columns)))
    model.scaled(model.score(rows))
    model.shares(rows)
    return _Loaded(model, content)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _unknown(name: str) -> NotFoundError:
    return NotFoundError(f"no model is named {name[:140]!r}; GET /v1/models lists them")
