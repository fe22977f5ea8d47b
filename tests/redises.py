"""Real Redis servers that can be killed and started again, alone or as a cluster."""

import contextlib
import tempfile

import redis
from redis.backoff import NoBackoff
from redis.crc import key_slot
from redis.retry import Retry

from tests.components import free_port, running, wait_for

DURABLE = ("--appendonly", "yes", "--appendfsync", "always")
_QUICK_TO_REPLICATE = ("--repl-diskless-sync-delay", 0, "--repl-ping-replica-period", 1)


class Redis(contextlib.ExitStack):
    """`address` is the port that it gives out, which may be a relay's. `access` is for the test's own client."""

    def __init__(self, folder, *options, program="redis-server", port=None, address=None, **access):
        super().__init__()
        self.port, self._folder, self._program = port or free_port(), tempfile.mkdtemp(dir=folder), program
        self.address = address or self.port
        listen = ("--port", 0, "--tls-port", self.port) if access.get("ssl") else ("--port", self.port)
        self._options = ("--bind", "127.0.0.1", *listen, "--save", "", *_QUICK_TO_REPLICATE, *options)
        self._client = redis.Redis("127.0.0.1", self.port, retry=Retry(NoBackoff(), 1), protocol=2, **access)
        self._client.response_callbacks.clear()
        self.url = f"redis://127.0.0.1:{self.address}"

    def __enter__(self):
        return self.start()

    def __call__(self, *command):
        return self._client.execute_command(*command)

    def start(self):
        self.process = self.enter_context(running(self._program, *self._options, port=self.port, folder=self._folder))
        self.callback(self._client.close)
        wait_for(self._has_loaded)
        return self

    def kill(self):
        self.close()

    def info(self, *command):
        return dict(line.partition(":")[::2] for line in self(*command or ["INFO"]).decode().split())

    @property
    def is_primary(self):
        return self("ROLE")[0] == b"master"

    @property
    def is_in_step(self):
        """Whether this replica has its primary's data, and follows its writes."""
        info = self.info("INFO", "replication")
        return info.get("master_link_status") == "up" and info["slave_repl_offset"] != "0"

    def _has_loaded(self):
        with contextlib.suppress(redis.BusyLoadingError):
            return self("PING")


class Cluster(contextlib.ExitStack):
    """`sets` has, for each share of the slots, its nodes. `relay` takes a node's port and gives the one to announce."""

    def __init__(self, folder, *options, primaries=3, replicas=0, relay=lambda port: port, **how):
        super().__init__()
        self._buses = {}
        self.sets = [[self._node(folder, options, relay, how) for _ in range(1 + replicas)] for _ in range(primaries)]
        self.nodes = [node for nodes in self.sets for node in nodes]
        self.url = "redis+cluster://" + ",".join(f"127.0.0.1:{node.address}" for node in self.nodes[:2])

    def _node(self, folder, options, relay, how):
        port, bus = free_port(), free_port()
        address = relay(port)
        own = ["--cluster-enabled", "yes", "--cluster-port", bus, "--cluster-allow-replica-migration", "no"]
        own += ["--cluster-replica-validity-factor", 0, *(("--cluster-announce-port", address) * (address != port))]
        node = Redis(folder, *own, *options, port=port, address=address, **how)
        self._buses[node.port] = bus
        return node

    def __enter__(self):
        with contextlib.ExitStack() as undo:
            undo.push(self)
            self._form()
            undo.pop_all()
        return self

    def _form(self):
        for number, node in enumerate(self.nodes):
            self.enter_context(node)
            node.id = node("CLUSTER", "MYID")
            node("CLUSTER", "SET-CONFIG-EPOCH", number + 1)
        for share, (primary, *_) in enumerate(self.sets):
            first, stop = (16384 * at // len(self.sets) for at in (share, share + 1))
            primary("CLUSTER", "ADDSLOTSRANGE", first, stop - 1)
        for number, node in enumerate(self.nodes):
            for other in self.nodes[:number]:
                node("CLUSTER", "MEET", "127.0.0.1", other.address, self._buses[other.port])
        wait_for(lambda: all(other.id in node("CLUSTER", "NODES") for node in self.nodes for other in self.nodes))
        for primary, *replicas in self.sets:
            for replica in replicas:
                replica("CLUSTER", "REPLICATE", primary.id)
        self.settle()

    def settle(self):
        """Wait until every node is up, agrees on who serves what, and has its replicas in step."""
        wait_for(self._is_settled, 60)

    def _is_settled(self):
        if any(sum(node.is_primary for node in nodes) != 1 for nodes in self.sets):
            return False
        views = [[(*span[:2], *(it[2] for it in span[2:])) for span in node("CLUSTER", "SLOTS")] for node in self.nodes]
        if any(view != views[0] for view in views) or any(len(span) < 2 + len(self.sets[0]) for span in views[0]):
            return False
        return all(
            node.info("CLUSTER", "INFO")["cluster_state"] == "ok"
            and b"fail" not in node("CLUSTER", "NODES")
            and (node.is_primary or node.is_in_step)
            for node in self.nodes
        )

    def primaries(self):
        return [node for node in self.nodes if node.is_primary]

    def replica_of(self, primary):
        return next(node for nodes in self.sets if primary in nodes for node in nodes if node is not primary)

    def owner(self, key):
        slot = key_slot(key.encode())
        (owner,) = (span[2][2] for span in self.nodes[0]("CLUSTER", "SLOTS") if span[0] <= slot <= span[1])
        return next(node for node in self.nodes if node.id == owner)

    def move(self, key, target, keys_at_once=1):
        """Move this key's slot as `redis-cli --cluster reshard` does, yielding before each step."""
        slot, source, primaries = key_slot(key.encode()), self.owner(key), self.primaries()
        target("CLUSTER", "SETSLOT", slot, "IMPORTING", source.id)
        source("CLUSTER", "SETSLOT", slot, "MIGRATING", target.id)
        yield
        while keys := source("CLUSTER", "GETKEYSINSLOT", slot, keys_at_once):
            source("MIGRATE", "127.0.0.1", target.port, "", 0, 30_000, "KEYS", *keys)
            yield
        for node in dict.fromkeys([target, source, *primaries]):
            node("CLUSTER", "SETSLOT", slot, "NODE", target.id)
