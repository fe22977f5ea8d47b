"""Start a real `henka serve` on loopback."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import httpx

from tests.components import free_port, wait_for


class Server(NamedTuple):
    url: str
    process: subprocess.Popen
    client: httpx.Client
    log: Path


def serve_command(*arguments, module="henka_service.cli"):
    return [sys.executable, "-m", module, "serve", *map(str, arguments)]


def clean_environment(env=None):
    return {name: value for name, value in os.environ.items() if not name.startswith("HENKA_")} | (env or {})


def start_server(folder, *arguments, log, env=None, module="henka_service.cli"):
    """The process, with no wait for it."""
    paths = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(Path(__file__).parent.parent)]))
    command, env = serve_command(*arguments, module=module), clean_environment({"PYTHONPATH": paths} | (env or {}))
    with log.open("ab") as output:
        return subprocess.Popen(command, cwd=folder, env=env, stdout=output, stderr=output)


@contextlib.contextmanager
def henka_server(folder, *arguments, store=None, port=None, env=None):
    """A server that is ready when the block starts and killed when it ends. By default its store is in `folder`."""
    port = port or free_port()
    url, log = f"http://127.0.0.1:{port}", Path(folder, f"henka-{port}.log")
    store = store or f"sqlite:///{Path(folder, 'henka.db')}"
    process = start_server(folder, "--port", port, "--store", store, *arguments, log=log, env=env)
    headers = {"Authorization": f"Bearer {env['HENKA_TOKEN']}"} if "HENKA_TOKEN" in (env or {}) else {}
    try:
        with httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False) as client:
            wait_for(lambda: process.poll() is not None or is_ready(client), 280)
            assert process.poll() is None, log.read_text()
            yield Server(url, process, client, log)
    finally:
        process.kill()
        process.wait()


def is_ready(client):
    try:
        return client.get("/readyz").status_code == 200
    except httpx.TransportError:
        return False
