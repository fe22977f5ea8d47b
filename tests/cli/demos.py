"""Run a real `henka demo`."""

import contextlib
import os
import subprocess
import sys

from tests.components import wait_for


@contextlib.contextmanager
def demo(folder, *arguments, **environment):
    """Yield the process, and a function that waits for some text in its output."""
    log = folder / "demo.log"
    command = [sys.executable, "-m", "henka_service.cli", "demo", *map(str, arguments)]
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, env=os.environ | environment)

    def printed(text):
        wait_for(lambda: text in log.read_text() or process.poll() is not None, 240)
        assert text in log.read_text()
        return log.read_text()

    try:
        yield process, printed
    finally:
        process.terminate()
        process.wait()
