"""`henka export` and `henka import`."""

import io
import sqlite3

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from typer.testing import CliRunner

from henka.errors import InputError
from henka_service.alerting.records import encode
from henka_service.backup import file
from henka_service.backup.dump import dump
from henka_service.backup.records import AlertRecord, OutboxRecord, RowRecord, StreamRecord
from henka_service.backup.restore import restore
from henka_service.backup.stores import opened
from henka_service.cli.main import app
from henka_service.series import Series
from henka_service.store.models import Entry
from henka_service.store.protocol import AlertWrite, Commit
from tests.redises import Cluster
from tests.service.helpers import Node, columns, reasons, signal, unbroken

TIMES, VALUES = signal()


def henka(*arguments, **more):
    return CliRunner().invoke(app, list(map(str, arguments)), env={"HENKA_STORE": None}, **more)


@pytest.fixture
def open_(run):
    """From a URL to its stores, and a server on them."""
    entered = []

    def enter(url):
        entered.append(opened(url, must_exist=False))
        stores = run(entered[-1].__aenter__())
        return stores, Node(stores.streams, run)

    yield enter
    for each in entered:
        run(each.__aexit__(None, None, None))


@pytest.fixture
def source(sqlite_url, open_, run):
    """One of everything, with `x` in the middle of an alert and a tail."""
    stores, node = open_(sqlite_url)
    node.post(columns("told", TIMES, VALUES))
    cursors = run(stores.streams.read_outbox({}))[1]
    for span in slice(718), slice(718, 719), slice(719, 720):
        node.post(columns("x", TIMES, VALUES, span))
    node.post(*({"name": f"s{number}", "time": 1, "value": 1} for number in range(150)))
    rows = {(table, "key"): table.encode() for table in ("open", "closed", "mutes", "marks", "lanes")}
    run(stores.dispatch.commit(rows | {("state", "cursors"): encode(dict(cursors))}))
    run(stores.models.hold("replaced", b"old content"))
    run(stores.models.put("pump", Entry("digest", b"about"), b"content"))
    return sqlite_url


@pytest.fixture
def exported(source, tmp_path):
    result = henka("export", tmp_path / "backup", "--store", source)
    assert "152 streams, 2 alerts, 2 incidents, 1 mute, 1 mark, 1 model from" in result.stderr
    return tmp_path / "backup"


@pytest.fixture
def contents(open_, run):
    async def everything(stores):
        found = [replace(it, tail=it.tail or None) if isinstance(it, StreamRecord) else it async for it in dump(stores)]
        return sorted(found, key=repr)

    return lambda url: run(everything(open_(url)[0]))


@pytest.fixture
def other_sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path / 'other.db'}"


@pytest.fixture
def cluster_url(tmp_path):
    with Cluster(tmp_path, primaries=2) as cluster:
        yield cluster.url


@pytest.mark.parametrize("target", ["redis_url", "cluster_url"])
def test_a_moved_store_carries_on_with_the_same_scores(
    request, source, exported, contents, open_, target, other_sqlite_url
):
    url = request.getfixturevalue(target)
    assert henka("import", exported, "--store", url).exit_code == 0
    piped = henka("export", "-", "--store", url).stdout_bytes
    assert henka("import", "-", "--store", other_sqlite_url, input=piped).exit_code == 0
    assert contents(url) == contents(source) == contents(other_sqlite_url)
    node = open_(url)[1]
    assert {alert.name for alert in node.outbox()} == {"x"}  # What had been dispatched is not told again.
    scores = [each.score for each in node.post(columns("x", TIMES, VALUES, slice(720, None))).scores]
    assert scores == unbroken(TIMES, VALUES)[0][720:]
    assert len(node.alerts()) == 2


def test_nothing_is_overwritten_unless_asked(source, exported, contents, open_):
    before, node = exported.read_bytes(), open_(source)[1]
    assert exported.stat().st_mode & 0o077 == 0
    node.post(columns("x", TIMES, VALUES, slice(720, 730)), {"name": "new", "value": 1})
    held = contents(source)
    for command in "export", "import":
        result = henka(command, exported, "--store", source)
        assert (result.exit_code, "--overwrite" in result.stderr) == (2, True)
    assert "is a SQLite file" in henka("export", source[len("sqlite:///") :], "--store", source, "--overwrite").stderr
    assert (exported.read_bytes(), contents(source)) == (before, held)
    assert henka("import", exported, "--store", source, "--overwrite").exit_code == 0
    assert node.post(columns("x", TIMES, VALUES, slice(720, 730))).accepted == 10
    assert "new" in node.streams()


def test_a_failed_export_leaves_the_last_one(source, exported, tmp_path):
    before = exported.read_bytes()
    with sqlite3.connect(tmp_path / "henka.db") as database:
        database.execute("ALTER TABLE windows RENAME COLUMN points TO gone")
    database.close()
    assert henka("export", exported, "--store", source, "--overwrite").exit_code == 2
    assert exported.read_bytes() == before
    assert not list(tmp_path.glob(".*"))


def test_a_store_that_is_missing_or_empty_is_not_backed_up(tmp_path, sqlite_url, redis_url):
    for url, cause in (sqlite_url, "no store at"), (redis_url, "is empty"):
        assert cause in henka("export", tmp_path / "backup", "--store", url).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda whole: whole[:-1], "cut short"),
        (lambda whole: whole[:-500] + bytes(1) * 4 + b"x" + whole[-495:], "damaged"),
        (lambda whole: whole + whole, "goes on after"),
        (lambda whole: whole.replace(b"export 1\n", b"export 2\n", 1), "format 2"),
        (lambda whole: whole.replace(b"\n", b"\r\n"), "as binary"),
        (lambda whole: b"time,value\n", "not a file that"),
        (lambda whole: b"", "empty"),
    ],
)
def test_a_bad_file_is_refused_before_anything_is_written(exported, other_sqlite_url, tmp_path, spoil, cause):
    exported.write_bytes(spoil(exported.read_bytes()))
    result = henka("import", exported, "--store", other_sqlite_url)
    assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr
    assert not (tmp_path / "other.db").exists()


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.data())
def test_no_cut_and_no_changed_bit_goes_unnoticed(data):
    records, output = [RowRecord("marks", str(number), b"row") for number in range(9)], io.BytesIO()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(file, "_PAGE_BYTES", 60)
        patch.setattr(file, "_LARGEST_PAGE", 1 << 16)
        writer = file.Writer(output)
        for record in records:
            writer.add(record)
        writer.finish()
        whole = output.getvalue()
        assert [record for page in file.read_pages(io.BytesIO(whole), "it") for record in page] == records
        at, bit = data.draw(st.integers(0, len(whole) - 1)), data.draw(st.integers(0, 7))
        for spoiled in whole[:at], whole[:at] + bytes([whole[at] ^ 1 << bit]) + whole[at + 1 :]:
            with pytest.raises(InputError):
                list(file.read_pages(io.BytesIO(spoiled), "it"))


def test_a_damaged_stream_is_copied_as_it_is(source, open_, run, redis_url, tmp_path):
    store, stream = open_(source)[0].streams, Series("x").id
    (head,), *_ = run(store.read([stream], whole=False))
    run(store.commit(Commit([stream], [head[:8]], [head], [b""], {0: b"from a newer release"})))
    henka("export", tmp_path / "backup", "--store", source)
    henka("import", tmp_path / "backup", "--store", redis_url)
    stores, node = open_(redis_url)
    assert run(stores.streams.read([stream], whole=True)).snapshots == [b"from a newer release"]
    assert reasons(node.post({"name": "x", "value": 1}, {"name": "told", "value": 1})) == [(0, "damaged")]


def test_an_unreadable_alert_is_reported_and_spoils_no_export(source, open_, run, other_sqlite_url):
    stores, node = open_(source)
    run(stores.streams.write_alerts([AlertWrite(replace(node.alerts()[0], kind="unheard of"))]))
    result = henka("export", "-", "--store", source)
    assert "an alert cannot be read" in result.stderr
    assert "1 alert," in henka("import", "-", "--store", other_sqlite_url, input=result.stdout_bytes).stderr


def test_an_alert_that_fired_during_the_export_does_not_stay_open(sqlite_url, redis_url, contents, open_, run):
    node = open_(sqlite_url)[1]
    node.post(columns("x", TIMES, VALUES, slice(690)))
    streams = contents(sqlite_url)
    node.post(columns("x", TIMES, VALUES, slice(690, 720)))
    later = [[it for it in contents(sqlite_url) if isinstance(it, kind)] for kind in (OutboxRecord, AlertRecord)]
    stores, moved = open_(redis_url)
    run(restore(stores, [streams, *later]))
    assert [each.status for each in (*node.alerts(), *moved.alerts(), moved.outbox()[-1])] == [
        "firing",
        "resolved",
        "resolved",
    ]
