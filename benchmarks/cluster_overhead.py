"""What does a Dask cluster cost, against the same number of local jobs?

    .venv/bin/python benchmarks/cluster_overhead.py [--sample 400] [--trivial 50000]

The scheduler and the workers share this machine's cores with the client, so all that Dask does
is charged to the cluster. No run uses the cache.
"""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from distributed import Client

from runner.machine import usable_cores
from runner.sources.builtin import builtin_models

BIN = Path(sys.executable).parent
TARGET = 1.15
LOOPBACK = ("--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0")


@contextmanager
def cluster(folder: Path):
    def start(*args):
        command = [BIN / "dask", *args, *LOOPBACK]
        return subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True)

    file = folder / "scheduler.json"
    file.unlink(missing_ok=True)
    processes = [start("scheduler", "--port=0", f"--scheduler-file={file}")]
    try:
        with Client(scheduler_file=str(file)) as client:
            address = json.loads(file.read_text())["address"]
            processes += [start("worker", address, "--nthreads=1") for _ in range(usable_cores())]
            client.wait_for_workers(usable_cores())
            yield client, address
    finally:
        for process in processes:
            os.killpg(process.pid, signal.SIGKILL)


def seconds_of(folder: Path, *args) -> float:
    """In a workspace of its own, so that no run learns the cases' times from another."""
    started = time.perf_counter()
    command = [BIN / "triage", "-C", tempfile.mkdtemp(dir=folder), "run", *args, "--no-cache"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - started


def real_cases(folder: Path, count: int) -> bool:
    names = random.Random(0).sample(sorted(builtin_models("onnx:node", print)), count)
    sample = ["onnx:node", *(word for name in names for word in ("-k", name))]
    # Timed first and last with no cluster up, as even an idle one uses some CPU.
    before = seconds_of(folder, *sample)
    with cluster(folder) as (_, address):
        remote = seconds_of(folder, *sample, "--cluster", address)
    after = seconds_of(folder, *sample)
    ratio = remote / ((before + after) / 2)
    print(f"{count} cases: local {before:.1f} s and {after:.1f} s, Dask {remote:.1f} s")
    print(f"Dask / local: {ratio:.2f}, target ≤ {TARGET}: {'met' if ratio <= TARGET else 'MISSED'}")
    return ratio <= TARGET


def trivial_cases(folder: Path, count: int) -> None:
    suite = folder / "trivial.toml"
    entry = '[[case]]\nsource = "onnx:node/test_abs"\nname = "case-{}"\nskip = true\n'
    suite.write_text("".join(map(entry.format, range(count))))
    with cluster(folder) as (client, address):
        ours = seconds_of(folder, suite, "--cluster", address)
        print(f"{count:,} skipped cases: {ours:.1f} s, or {ours / count * 1000:.1f} ms each")
        started = time.perf_counter()
        client.gather(client.map(abs, range(count)))
        bare = time.perf_counter() - started
    print(f"Dask's own map over as many: {bare:.1f} s; ratio {ours / bare:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, default=400, help="cases of onnx:node, or 0")
    parser.add_argument("--trivial", type=int, default=50_000, help="skipped cases, or 0")
    args = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as scratch:
        met = not args.sample or real_cases(Path(scratch), args.sample)
        if args.trivial:
            trivial_cases(Path(scratch), args.trivial)
    sys.exit(not met)


if __name__ == "__main__":
    main()
