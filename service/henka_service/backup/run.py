"""`henka export` and `henka import`, from the command's arguments to its last line."""

import os
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import BinaryIO, cast

from henka.errors import InputError
from henka_service import console
from henka_service.backup.dump import dump
from henka_service.backup.file import Writer, read_pages
from henka_service.backup.records import KINDS, Record, kind_of
from henka_service.backup.restore import restore
from henka_service.backup.stores import opened

PIPE = Path("-")


async def export_store(url: str | None, path: Path, *, overwrite: bool) -> None:
    counts = Counter[str | None]()
    async with opened(url, must_exist=True) as stores:
        if await stores.is_empty():  # It is more likely the wrong store than a backup worth keeping.
            raise InputError(f"the store at {stores.streams.place} is empty; name the right one with --store")
        total = await stores.streams.count_streams() or 1
        with _written(path, overwrite) as output, console.progress("exporting") as show:
            writer = Writer(output)
            async for record in dump(stores):
                writer.add(record)
                counts[kind_of(record)] += 1
                show(min(counts["stream"] / total, 1))
            writer.finish()
    console.say(f"exported {_spell(counts)} from {stores.streams.place}")


async def import_store(url: str | None, path: Path, *, overwrite: bool) -> None:
    with _readable_twice(path) as source:
        with console.progress("checking") as show:
            counts = Counter(kind_of(record) for page in _pages(source, path, show) for record in page)
        async with opened(url, must_exist=False) as stores:
            await stores.streams.ping()
            if not (overwrite or await stores.is_empty()):
                raise InputError(
                    f"the store at {stores.streams.place} is not empty;"
                    " --overwrite replaces whatever the file also has, and keeps the rest"
                )
            try:
                with console.progress("importing") as show:
                    await restore(stores, _pages(source, path, show))
            except BaseException:
                console.warn("the import is incomplete; run it again with --overwrite")
                raise
    console.say(f"imported {_spell(counts)} into {stores.streams.place}")


def _pages(source: BinaryIO, path: Path, show: Callable[[float], None]) -> Iterator[Sequence[Record]]:
    size = source.seek(0, os.SEEK_END)
    source.seek(0)
    for page in read_pages(source, "the input" if path == PIPE else str(path)):
        yield page
        show(source.tell() / size)


def _spell(counts: Counter[str | None]) -> str:
    return ", ".join(f"{counts[kind]:,} {kind}{'s' * (counts[kind] != 1)}" for kind in KINDS if counts[kind])


@contextmanager
def _written(path: Path, overwrite: bool) -> Iterator[BinaryIO]:
    """The file appears whole or not at all, and only its owner may read it."""
    try:
        if path == PIPE:
            if sys.stdout.isatty():
                raise InputError("an export is not text; name a file, or redirect standard output")
            pipe = sys.stdout.buffer
            with redirect_stdout(sys.stderr):  # No log line may land in the export.
                yield pipe
            pipe.flush()
            return
        target = path.resolve()
        if path.exists():
            _check_replaceable(path, overwrite)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=f".{target.name}.") as folder:
            draft = Path(folder, "draft")
            draft.touch(0o600)
            with draft.open("wb") as output:
                yield output
                output.flush()
                os.fsync(output.fileno())
            draft.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def _check_replaceable(path: Path, overwrite: bool) -> None:
    if not path.is_file():
        raise InputError(f"{path} is not an ordinary file; for a pipe, give - as the file")
    with path.open("rb") as present:
        if present.read(6) == b"SQLite":
            raise InputError(f"{path} is a SQLite file; the store to export goes after --store")
    if not overwrite:
        raise InputError(f"{path} exists; --overwrite replaces it")


@contextmanager
def _readable_twice(path: Path) -> Iterator[BinaryIO]:
    try:
        with sys.stdin.buffer if path == PIPE else path.open("rb") as source:
            if source.seekable():
                yield source
                return
            with tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(source, copy)
                yield cast(BinaryIO, copy)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
