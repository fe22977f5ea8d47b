"""The faults. Each strikes while the senders send, and is mended before it returns."""

import signal
import time

from henka_service.series import Series
from henka_service.store.redis_commands import shard_of
from tests.components import wait_for


def kill_a_server(site):
    server = _a_server(site)
    server.process.kill()
    server.restart()


def stop_a_server(site):
    server = _a_server(site)
    server.process.terminate()
    assert server.process.wait(60) == 0
    server.restart()


def freeze_a_server(site):
    """It wakes with requests and a commit that have since been made elsewhere."""
    server = _a_server(site)
    server.process.send_signal(signal.SIGSTOP)
    time.sleep(1.3)
    server.process.send_signal(signal.SIGCONT)


def drop_answers_to_senders(site):
    for sender in site.senders:
        sender.answers_to_drop = 2
    wait_for(lambda: not any(sender.answers_to_drop for sender in site.senders), 90)


def send_to_both_servers_at_once(site):
    for server in site.servers:
        server.wait_until_ready()
    for sender in site.senders:
        sender.requests_to_double = 4
    wait_for(lambda: not any(sender.requests_to_double for sender in site.senders), 90)


def restart_redis(site):
    node = site.random.choice(site.redises)
    node.kill()
    time.sleep(site.random.uniform(0, 0.3))
    node.start()


def fill_redis(site):
    """It is left a little room, so that it may fill in the middle of a commit, and then none."""
    node, retries = _a_busy_primary(site), site.retries()
    node("CONFIG", "SET", "maxmemory", int(node.info()["used_memory"]) + site.random.randrange(20_000))
    time.sleep(0.2)
    node("CONFIG", "SET", "maxmemory", 1)
    wait_for(lambda: site.retries() > retries + 2, 90)
    node("CONFIG", "SET", "maxmemory", 0)


def flush_scripts(site):
    for node in site.redises:
        node("SCRIPT", "FLUSH")


def drop_replies_from_redis(site):
    site.relays.replies_to_drop = site.random.randint(1, 4)
    wait_for(lambda: not site.relays.replies_to_drop, 90)


def kill_a_primary_ahead_of_its_replica(site):
    node = _a_busy_primary(site)
    site.relays.lagging = True
    time.sleep(0.4)
    node.kill()
    time.sleep(0.1)  # For the relay to lose what it held.
    site.relays.lagging = False
    _wait_for_successor(site, node)
    node.start()


def freeze_a_primary_until_replaced(site):
    """It wakes believing that it still serves its slots."""
    node = _a_busy_primary(site)
    node.process.send_signal(signal.SIGSTOP)
    _wait_for_successor(site, node)
    node.process.send_signal(signal.SIGCONT)


def switch_a_primary_over(site):
    node = _a_busy_primary(site)
    site.cluster.replica_of(node)("CLUSTER", "FAILOVER")
    _wait_for_successor(site, node)


def move_a_slot(site):
    key = site.random.choice([_a_busy_key(site)] * 3 + ["henka:{dispatch}:"])
    source = site.cluster.owner(key)
    target = site.random.choice([node for node in site.cluster.primaries() if node is not source])
    for _ in site.cluster.move(key, target, keys_at_once=2):
        time.sleep(0.06)


OF_SERVERS = [kill_a_server, stop_a_server, freeze_a_server, drop_answers_to_senders, send_to_both_servers_at_once]
OF_REDIS = [restart_redis, fill_redis, flush_scripts, drop_replies_from_redis]
OF_A_CLUSTER = [
    kill_a_primary_ahead_of_its_replica,
    freeze_a_primary_until_replaced,
    switch_a_primary_over,
    move_a_slot,
]


def possible(site):
    return OF_SERVERS + OF_REDIS * bool(site.redises) + OF_A_CLUSTER * bool(site.cluster)


def _a_server(site):
    """Its fellow may still be starting."""
    server = site.random.choice(site.servers)
    server.wait_until_ready()
    time.sleep(site.random.uniform(0, 0.1))
    return server


def _a_busy_key(site):
    stream = site.random.choice(site.random.choice(site.senders).streams)
    return shard_of(Series(stream.name, stream.labels).id)


def _a_busy_primary(site):
    return site.cluster.owner(_a_busy_key(site)) if site.cluster else site.redises[0]


def _wait_for_successor(site, primary, patience=20):
    """Redis's election can stall. Then the replica is promoted by hand, as an operator would."""
    replica = site.cluster.replica_of(primary)
    try:
        wait_for(lambda: replica.is_primary, patience)
    except TimeoutError:
        replica("CLUSTER", "FAILOVER", "TAKEOVER")
        wait_for(lambda: replica.is_primary, 90)
