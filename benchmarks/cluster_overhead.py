"""What does a Dask cluster cost, against the same number of local jobs?

    .venv/bin/python benchmarks/cluster_overhead.py [--sample 120] [--trivial 50000]

The scheduler and the workers share this machine's cores with the client, so all that Dask does
is charged to the cluster. Runs alternate, and use no cache.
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
    started = time.perf_counter()
    command = [BIN / "triage", "-C", folder, "run", *args, "--no-cache"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, default=120, help="cases of onnx:node")
    parser.add_argument("--trivial", type=int, default=50_000)
    args = parser.parse_args()
    names = random.Random(0).sample(sorted(builtin_models("onnx:node", print)), args.sample)
    sample = ["onnx:node", *(word for name in names for word in ("-k", name))]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # Timed first and last with no cluster up, as even an idle one uses some CPU.
        local = [seconds_of(folder / "before", *sample)]
        with cluster(folder) as (client, address):
            remote = seconds_of(folder / "remote", *sample, "--cluster", address)
            suite = folder / "trivial.toml"
            entry = '[[case]]\nsource = "onnx:node/test_abs"\nname = "case-{}"\nskip = true\n'
            suite.write_text("".join(map(entry.format, range(args.trivial))))
            trivial = seconds_of(folder / "trivial", suite, "--cluster", address)
            started = time.perf_counter()
            client.gather(client.map(abs, range(args.trivial)))
            bare = time.perf_counter() - started
        local.append(seconds_of(folder / "after", *sample))
    ratio = remote / (sum(local) / 2)
    print(f"{args.sample} cases: local {local[0]:.1f} s and {local[1]:.1f} s, Dask {remote:.1f} s")
    print(f"Dask / local: {ratio:.2f}, target ≤ {TARGET}: {'met' if ratio <= TARGET else 'MISSED'}")
    each = trivial / args.trivial * 1000
    print(f"{args.trivial:,} skipped cases: {trivial:.1f} s, or {each:.1f} ms each")
    print(f"Dask's own map over as many: {bare:.1f} s; ratio {trivial / bare:.1f}")
    sys.exit(ratio > TARGET)


if __name__ == "__main__":
    main()
