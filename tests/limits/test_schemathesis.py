"""Requests made up from the API's own description, valid and not, get no 5xx.

For a long run: SCHEMATHESIS_OPTIONS="--max-examples=300" pytest tests/limits/test_schemathesis.py --timeout=0
"""

import os
import subprocess
import sys

import numpy as np

from henka.fitted import Model
from tests.components import wait_for
from tests.servers import henka_server
from tests.service.helpers import columns, signal

SHORT = "--phases=examples,fuzzing --max-examples=4 --seed=1"
HOOKS = """
import schemathesis.cli

KNOWN = {known!r}

@schemathesis.serializer("application/x-protobuf")
def as_bytes(_, value):
    return getattr(value, "data", None) or repr(value).encode()

@schemathesis.hook
def map_path_parameters(_, parameters):
    # Half the made-up ids become real ones, so that those routes get past their 404.
    return parameters and {{
        name: KNOWN.get(name, value) if len(str(value)) % 2 else value for name, value in parameters.items()
    }}

schemathesis.cli.schemathesis()
"""


def test_no_request_is_a_server_error(tmp_path):
    with henka_server(tmp_path) as server:
        client = server.client
        client.post("/v1/points", json=columns("load", *signal(710))).raise_for_status()
        (alert,) = client.get("/v1/alerts").json()["alerts"]
        (incident,) = wait_for(lambda: client.get("/v1/incidents").json()["incidents"])
        model = Model("gaussian").fit(np.random.default_rng(0).normal(size=(100, 2)))
        client.put("/v1/models/m", content=model.to_bytes()).raise_for_status()
        known = {"stream_id": alert["stream"], "alert_id": alert["id"], "incident_id": incident["id"], "name": "m"}
        command = [sys.executable, "-c", HOOKS.format(known=known), "run", f"{server.url}/openapi.json"]
        options = ["--checks=not_a_server_error", *os.environ.get("SCHEMATHESIS_OPTIONS", SHORT).split()]
        run = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
        print(run.stdout, run.stderr)
        assert run.returncode == 0
        assert "Traceback" not in server.log.read_text()
