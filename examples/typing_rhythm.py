"""Accept or reject a typed password by its rhythm: from a table of attempts to a live answer over HTTP.

    henka serve &
    python examples/typing_rhythm.py [--server URL] [--folder DIR]

The typists are simulated. Their table has the shape of real ones: for 11 keys, how long each is held and the
times from one to the next, which are 31 columns of rank 21.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import httpx
import numpy as np

KEYS = ["b", "l", "u", "e", "7", "f", "o", "x", "dash", "9", "enter"]


class Typist:
    def __init__(self, rng):
        self.rng = rng
        self.holds = rng.lognormal(np.log(0.09), 0.2, len(KEYS))
        self.flights = rng.lognormal(np.log(0.14), 0.4, len(KEYS) - 1)

    def attempt(self):
        """Seconds, to the millisecond. A whole attempt is a little hurried or slow."""
        pace = self.rng.lognormal(0, 0.1)
        holds = (self.rng.lognormal(np.log(self.holds), 0.12) * pace**0.3).round(3).tolist()
        flights = (self.rng.lognormal(np.log(self.flights), 0.22) * pace).round(3).tolist()
        row = {f"hold.{key}": hold for key, hold in zip(KEYS, holds, strict=True)}
        for (key, following), hold, flight in zip(pairwise(KEYS), holds, flights, strict=False):
            row[f"up_down.{key}.{following}"] = flight
            row[f"down_down.{key}.{following}"] = round(hold + flight, 3)
        return row


def write_table(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def henka(folder, command):
    print(f"\n$ henka {command}", flush=True)
    subprocess.run([sys.executable, "-m", "henka_service.cli", *command.split()], cwd=folder, check=True)


def main(server, folder):
    rng = np.random.default_rng(0)
    alice = Typist(rng)
    write_table(folder / "alice.csv", [alice.attempt() for _ in range(200)])
    attempts = [alice.attempt() | {"impostor": 0} for _ in range(300)]
    attempts += [Typist(rng).attempt() | {"impostor": 1} for _ in range(100)]
    write_table(folder / "attempts.csv", attempts)

    henka(folder, "evaluate attempts.csv --label impostor --method gaussian --method hotelling --method knn")
    henka(folder, "fit alice.csv --method gaussian --validation attempts.csv --label impostor --out alice.model")

    token = os.environ.get("HENKA_TOKEN")
    with httpx.Client(
        base_url=server, headers={"Authorization": f"Bearer {token}"} if token else {}, timeout=60
    ) as api:
        print("\nPUT /v1/models/alice\nPOST /v1/models/alice/score")
        api.put("/v1/models/alice", content=(folder / "alice.model").read_bytes()).raise_for_status()
        for who, typist in [("alice", alice)] * 5 + [("impostor", Typist(rng)) for _ in range(5)]:
            answer = api.post("/v1/models/alice/score", json=typist.attempt()).raise_for_status()
            (row,) = answer.json()["scores"]
            why = ", ".join(variable["name"] for variable in row["variables"])
            print(f"{who:9} {'reject' if row['anomaly'] else 'accept'}  score {row['score']:.2f}  {why}".rstrip())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--server", default="http://127.0.0.1:8470")
    parser.add_argument("--folder", type=Path, help="keep the tables and the model in this folder")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        try:
            main(arguments.server, arguments.folder or Path(scratch))
        except httpx.ConnectError:
            sys.exit(f"no server answers at {arguments.server}; start one with `henka serve`")
