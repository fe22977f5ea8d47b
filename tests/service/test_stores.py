"""The contract that every store meets."""

import hashlib
from collections import Counter

import pytest
import redis
from msgspec.structs import replace
from redis.crc import key_slot

from henka.errors import InputError
from henka.monitor.alert import Alert
from henka_service.alerts import describe
from henka_service.errors import StoreError
from henka_service.series import Series
from henka_service.store.protocol import AlertWrite, Commit
from henka_service.store.redis_commands import SHARDS
from henka_service.store.urls import open_store
from tests.components import free_port
from tests.redises import Cluster

NONE, ONE, TWO = bytes(8), b"\x01\0\xff\0\0\0\0\0", b"\x02" * 8
IDS = sorted(hashlib.sha256(bytes(number)).hexdigest()[:24] for number in range(2500))
A, B = IDS[0], IDS[-1]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), primaries=2) as cluster:
        yield cluster


@pytest.fixture
def cluster_url(cluster):
    for node in cluster.nodes:
        node("FLUSHALL")
    return cluster.url


@pytest.fixture(params=["sqlite_url", "redis_url", "cluster_url"])
def store_url(request):
    return request.getfixturevalue(request.param)


def creating(ids):
    count, places = len(ids), range(len(ids))
    snapshots, abouts = dict.fromkeys(places, b"snapshot"), {at: ids[at].encode() for at in places}
    return Commit(list(ids), [NONE] * count, [ONE + b"head"] * count, [b""] * count, snapshots, abouts)


def alert(name, fired_at, resolved_at=None):
    return describe(Alert("shift", "up", 2.0, fired_at, fired_at, resolved_at, 1.0, 2.0, ("cusum",)), Series(name))


def test_tails_grow_until_a_snapshot(store, run):
    assert run(store.read([A], whole=True)) == ([None], [None], [None], [None])
    assert run(store.commit(creating([A]))) == []
    run(store.commit(Commit([A], [ONE], [TWO + b"x"], [b"\0\xff\0"])))
    run(store.commit(Commit([A], [TWO], [ONE + b"y"], [b"\x80\0"])))
    assert run(store.read([B, A], whole=True)) == (
        [None, ONE + b"y"],
        [None, b"\0\xff\0\x80\0"],
        [None, b"snapshot"],
        [None, A.encode()],
    )
    run(store.commit(Commit([A], [ONE], [TWO], [b""], {0: b"newer"})))
    stored = run(store.read([A], whole=True))
    assert (stored.heads, stored.tails[0] or b"", stored.snapshots) == ([TWO], b"", [b"newer"])


def test_a_wrong_version_loses_all_of_its_own_changes_and_no_others(store, run):
    run(store.commit(creating([A, B])))
    before, write = run(store.read([B], whole=True)), AlertWrite.announcing(replace(alert("x", 5), id=f"{B}-5"))
    commit = Commit([A, B], [ONE, TWO], [TWO, TWO], [b"a", b"b"], {1: b"s"}, {1: b"o"}, {1: [write]}, [1])
    assert run(store.commit(commit)) == [1]
    assert run(store.read([B], whole=True)) == before
    assert run(store.read([A], whole=False))[:2] == ([TWO], [b"a"])
    assert run(store.list_alerts(None, 10)) == run(store.read_outbox({}))[0] == []
    assert run(store.commit(commit)) == [0, 1]


def test_an_empty_head_only_compares(store, run):
    run(store.commit(creating([A])))
    assert run(store.commit(Commit([A, B, IDS[1]], [ONE, NONE, ONE], [b""] * 3, [b""] * 3))) == [2]
    assert run(store.read([A, B], whole=False)).heads == [ONE + b"head", None]


def test_streams_are_listed_in_pages_until_deleted(store, run):
    assert run(store.commit(creating(IDS[::-1]))) == []
    run(store.commit(Commit([A], [ONE], [b""], [b""], deleted=[0])))
    assert run(store.read([A], whole=True)) == ([None], [None], [None], [None])
    listed = []
    while (page := run(store.list_streams(listed[-1] if listed else "", 333))).ids:
        assert page.abouts == [stream.encode() for stream in page.ids]
        assert len(page.heads) == len(page.ids) <= 333
        listed += page.ids
    assert listed == IDS[1:]
    assert run(store.count_streams()) == len(listed)


def test_alerts_are_listed_newest_first_and_keep_two_windows(store, run):
    alerts = [alert(f"s{number}", 999 + number) for number in range(30)]
    for each in alerts:
        run(store.write_alerts([AlertWrite.announcing(each)]))
    resolved = alert("s29", 1028, 2000)
    writes = [AlertWrite(alerts[29], b"first", True), AlertWrite(alerts[29], b"next"), AlertWrite(resolved, b"last")]
    run(store.commit(Commit([resolved.stream], [NONE], [ONE], [b""], alerts={0: writes})))
    assert run(store.list_alerts(None, 3)) == [resolved, alerts[28], alerts[27]]
    assert run(store.list_alerts(alerts[27].id, 100)) == alerts[26::-1]
    assert run(store.list_alerts(None, 2, firing=True)) == [alerts[28], alerts[27]]
    assert run(store.read_alert(resolved.id)) == (resolved, [b"first", b"last"])
    assert run(store.read_alert(alerts[0].id)) == (alerts[0], [])
    assert run(store.read_alert(f"{A}-1")) is None
    run(store.write_alerts([AlertWrite.announcing(later := alert("s3", 5000))]))
    assert (run(store.alerts_of(later.stream)), run(store.alerts_of(A))) == ([later, alerts[3]], [])


def test_the_outbox_keeps_each_streams_order_until_trimmed(store, run):
    sent = [alert(f"s{number % 5}", number + 1) for number in range(40)]
    for each in sent:
        run(store.write_alerts([AlertWrite.announcing(each)]))
    read, cursors = [], {}
    while (page := run(store.read_outbox(cursors, 7)))[0]:
        read, cursors = read + [transition.alert for transition in page[0]], page[1]
    assert sorted(read, key=lambda each: each.name) == sorted(sent, key=lambda each: each.name)
    assert len(run(store.read_outbox({}))[0]) == 40
    run(store.trim_outbox(cursors))
    run(store.write_alerts([AlertWrite.announcing(sent[0])]))
    assert len(run(store.read_outbox({}))[0]) == len(run(store.read_outbox(cursors))[0]) == 1


def test_trimming_takes_the_oldest_resolved_alerts_and_no_firing_one(store, run):
    alerts = [alert("x", at, None if at % 3 == 0 else at + 1) for at in range(1, 700)]
    run(store.write_alerts([AlertWrite(each, b"points", True, b"{}") for each in alerts]))
    removed, kept = run(store.trim_alerts(128)), run(store.list_alerts(None, 1000))[::-1]
    firing, resolved = ([each for each in alerts if each.status == status] for status in ("firing", "resolved"))
    assert 0 < len(resolved) - removed <= 128
    assert kept == sorted(firing + resolved[removed:], key=alerts.index)
    run(store.write_alerts([AlertWrite(alerts[0])]))
    assert run(store.read_alert(alerts[0].id)) == (alerts[0], [])
    assert run(store.trim_alerts(10**6)) == 0


def test_a_limit_on_the_outbox_keeps_the_newest(store, run):
    sent = [alert("x", at) for at in range(1, 300)]
    run(store.write_alerts(list(map(AlertWrite.announcing, sent))))
    dropped = run(store.limit_outbox(128))
    assert 0 < len(sent) - dropped <= 128
    assert [each.alert for each in run(store.read_outbox({}, 10**5))[0]] == sent[dropped:]


def test_an_unreadable_alert_holds_up_no_other(store, run):
    newer, known = replace(alert("x", 1), kind="unheard of"), alert("x", 2)
    run(store.write_alerts([AlertWrite.announcing(newer), AlertWrite.announcing(known)]))
    assert run(store.list_alerts(None, 10)) == [each.alert for each in run(store.read_outbox({}))[0]] == [known]


def test_a_flushed_script_is_loaded_again(redis_url, run):
    store = open_store(redis_url)
    run(store.commit(creating([A])))
    with redis.from_url(redis_url) as admin:
        admin.script_flush()
    assert run(store.commit(creating([B]))) == []
    run(store.close())


def test_a_store_that_cannot_be_reached_raises(tmp_path, run):
    (tmp_path / "text").write_text("not a database, though long enough to be taken for one" * 20)
    for url in f"redis://127.0.0.1:{free_port()}", f"sqlite:///{tmp_path / 'text'}":
        store = open_store(url)
        for call in store.ping(), store.read([A], whole=True), store.commit(creating([A])):
            with pytest.raises(StoreError):
                run(call)
        run(store.close())


def test_where_a_store_is_holds_no_password():
    for url in "redis://:sec@ret@h:1/2", "redis://h:1/2?password=sec@ret":
        assert open_store(url).place == "h:1/2"


@pytest.mark.parametrize(
    "url", ["postgres://u:secret@h", "redis://:secret@h:port", "redis://h?pasword=secret", "henka.db", "sqlite:///"]
)
def test_a_bad_url_is_refused_without_repeating_it(url):
    with pytest.raises(InputError, match="--store") as caught:
        open_store(url)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("nodes", [3, 5, 12, 32, 64])
def test_a_clusters_nodes_get_equal_shares(nodes):
    shares = Counter(key_slot(shard.encode()) * nodes // 16384 for shard in SHARDS)
    assert all(abs(shares[node] - 64 / nodes) < 2 for node in range(nodes))
