"""Fuzz one decoder with atheris: `python -m fuzz line_protocol -max_total_time=600`. Flags go to libFuzzer."""

import sys
import tempfile
from pathlib import Path

import atheris

from fuzz.json_mutator import mutate

# numba cannot compile instrumented code, so the modules with kernels are followed through their twins.
with atheris.instrument_imports(
    include=["henka_service"], exclude=["henka_service.ingest.protobuf", "henka_service.ingest.line_scanner"]
):
    from fuzz.targets import TARGETS, check
    from fuzz.twins import checked_kernels


def main():
    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        sys.exit(f"usage: python -m fuzz {'|'.join(TARGETS)} [-max_total_time=SECONDS]")
    decode, seeds = TARGETS[sys.argv[1]]
    corpus = Path(tempfile.gettempdir(), f"henka-fuzz-{sys.argv[1]}")
    corpus.mkdir(exist_ok=True)
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
        check(decode, seed)  # Compiles the kernels before the clock starts.
    flags = ["-max_len=1024", "-print_final_stats=1", f"-artifact_prefix={corpus}-", *sys.argv[2:]]
    flags[:0] = "-malloc_limit_mb=512", "-rss_limit_mb=8192"  # Under atheris, memory grows by up to 1 KB a run.
    mutator = {"custom_mutator": mutate} if "json" in sys.argv[1] else {}
    with checked_kernels(atheris.instrument_func):
        atheris.Setup([sys.argv[0], str(corpus), *flags], lambda body: check(decode, body) and None, **mutator)
        atheris.Fuzz()


main()
