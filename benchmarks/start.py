"""How long a newcomer waits: for help, for a first score with and without compiled kernels, and for the demo.

python -m benchmarks.start [--henka PATH]

Each cold start has an empty kernel cache of its own, and compiles in two processes, whose CPU time is added up.
`--henka` measures another installation, such as a fresh wheel.
"""

import argparse
import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx

from tests.components import free_port, wait_for
from tests.servers import clean_environment

POINTS = 100


def measure(command, cache, until=None):
    """Seconds on the clock until `until(client)` or the command's end, and its CPU seconds with its children's."""
    port, began = free_port(), time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        environment = clean_environment({"NUMBA_CACHE_DIR": str(cache), "HENKA_STORE": f"sqlite:///{folder}/henka.db"})
        command = [*command, "--port", str(port)] if until else command
        process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            if until:
                with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=600, trust_env=False) as client:
                    wait_for(lambda: answered(until, client, process), 600)
            else:
                os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
            clock = time.perf_counter() - began
        finally:
            # The demo must stop its own server. A server would finish what it compiles behind the first score.
            os.kill(process.pid, signal.SIGINT if "demo" in command else signal.SIGKILL)
            _, process.returncode, usage = os.wait4(process.pid, 0)
    return clock, usage.ru_utime + usage.ru_stime


def answered(until, client, process):
    assert not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG), f"{process.args} stopped"
    with contextlib.suppress(httpx.TransportError):
        return until(client)


def first_score(client):
    times = [int(time.time()) - POINTS + i for i in range(POINTS)]
    client.post("/v1/points", json={"name": "cpu", "times": times, "values": [t % 7 for t in times]}).raise_for_status()
    assert "\nhenka_score{" in client.get("/metrics").text
    return True


def explained_incident(client):
    time.sleep(0.25)  # Asking more often would slow the server.
    return any(incident["summary"] for incident in client.get("/v1/incidents").json().get("incidents", []))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--henka", default=str(Path(sys.executable).with_name("henka")))
    henka = parser.parse_args().henka
    print("| wait | target, s | clock, s | CPU, s |\n|---|---|---|---|")

    def row(name, target, runs, *arguments):
        clock, cpu = min(measure(*arguments) for _ in range(runs))
        print(f"| {name} | {target} | {clock:.2f} | {cpu:.2f} |", flush=True)

    with tempfile.TemporaryDirectory() as served, tempfile.TemporaryDirectory() as shown:
        row("`henka --help`", 0.3, 5, [henka, "--help"], served)
        row("`henka serve` to the first score, compiling", 30, 1, [henka, "serve"], served, first_score)
        row("the same at a later start", 3, 3, [henka, "serve"], served, first_score)
        row("`henka demo` to an explained incident, compiling", 60, 1, [henka, "demo"], shown, explained_incident)


if __name__ == "__main__":
    main()
