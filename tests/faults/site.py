"""What the faults are done to: two servers, their store, and the senders."""

import contextlib
import json
import random

import httpx

from tests.components import free_port, wait_for
from tests.faults.relay import Relays
from tests.faults.traffic import CONFIG, WARMING, Sender
from tests.redises import DURABLE, Cluster, Redis
from tests.servers import is_ready, start_server

STORES = ("cluster", "redis", "valkey-cluster", "sqlite")
SAFEGUARDS = ("version-check", "replica-wait")
_SENDERS = 3


class Server:
    def __init__(self, folder, *arguments, module):
        port = free_port()
        self.url, self.log = f"http://127.0.0.1:{port}", folder / f"henka-{port}.log"
        self._start = lambda: start_server(folder, "--port", port, *arguments, log=self.log, module=module)
        self.client = httpx.Client(base_url=self.url, timeout=60, trust_env=False)
        self.process = self._start()

    def restart(self):
        self.process.wait()
        self.process = self._start()

    def wait_until_ready(self):
        wait_for(lambda: self.process.poll() is not None or is_ready(self.client), 280)
        assert self.process.poll() is None, self.log.read_text()

    def close(self):
        self.process.kill()
        self.process.wait()
        self.client.close()


class Site(contextlib.ExitStack):
    """`without` names a safeguard to take out, to show that the run can fail."""

    def __init__(self, folder, store, seed, without=None):
        super().__init__()
        self.folder, self.random, self.config = folder, random.Random(seed), folder / "henka.yml"
        self._kind, self._seed, self._without = store, seed, without
        self.cluster, self.redises = None, []

    def open(self):
        self.store_url = self._open_store() + "?replicas=0" * (self._without == "replica-wait")
        self.config.write_text(json.dumps(CONFIG))
        module = "tests.faults.unchecked" if self._without == "version-check" else "henka_service.cli"
        self.servers = []
        for _ in range(2):
            server = Server(self.folder, "--store", self.store_url, "--config", self.config, module=module)
            self.servers.append(self.enter_context(contextlib.closing(server)))
        for server in self.servers:
            server.wait_until_ready()
        urls = [server.url for server in self.servers]
        self.senders = [Sender(f"host-{number}", urls, [self._seed, number]) for number in range(_SENDERS)]
        for sender in self.senders:
            sender.start()
            self.callback(setattr, sender, "until", 0)
        wait_for(lambda: all(sender.sent >= WARMING for sender in self.senders), 200)

    def _open_store(self):
        if self._kind == "sqlite":
            return f"sqlite:///{self.folder / 'henka.db'}"
        self.relays = self.enter_context(Relays())
        if self._kind == "redis":
            port = free_port()
            self.redises = [self.enter_context(Redis(self.folder, *DURABLE, port=port, address=self.relays(port)))]
            return self.redises[0].url
        program = "valkey-server" if self._kind == "valkey-cluster" else "redis-server"
        options = (*DURABLE, "--cluster-node-timeout", 1000)
        self.cluster = Cluster(self.folder, *options, replicas=1, relay=self.relays, program=program)
        self.redises = self.enter_context(self.cluster).nodes
        return self.cluster.url

    def wait_for_answers(self, count=2):
        """Until each sender has had so many more requests taken."""
        goals = [sender.answered + count for sender in self.senders]
        wait_for(lambda: all(sender.answered >= goal for sender, goal in zip(self.senders, goals, strict=True)), 90)

    def retries(self):
        return sum(sender.retried for sender in self.senders)

    def finish(self, at_least):
        """Bring every sender to the same step, and stop."""
        until = max(at_least, *(sender.sent + 40 for sender in self.senders))
        for sender in self.senders:
            sender.until = until
        for sender in self.senders:
            sender.join(200)
            assert sender.sent == until, f"{sender.host} is stuck at step {sender.sent}"
        for server in self.servers:
            server.wait_until_ready()
