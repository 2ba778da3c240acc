"""What does a Dask cluster cost, against the same number of local jobs?

    .venv/bin/python benchmarks/cluster_overhead.py [--sample 300] [--trivial 50000] [--workers 1]

The scheduler and the workers share this machine's cores with the client, so all that Dask does
is charged to the cluster. No run uses the cache.
"""

import argparse
import json
import os
import random
import signal
import statistics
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
TARGET, ROUNDS = 1.15, 3
LOOPBACK = ("--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0")


@contextmanager
def cluster(folder: Path, workers: int):
    def start(*args):
        command = [BIN / "dask", *args, *LOOPBACK]
        return subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True)

    file = folder / "scheduler.json"
    file.unlink(missing_ok=True)
    processes = [start("scheduler", "--port=0", f"--scheduler-file={file}")]
    try:
        with Client(scheduler_file=str(file)) as client:
            address = json.loads(file.read_text())["address"]
            threads = f"--nthreads={usable_cores() // workers}"
            processes += [start("worker", address, threads) for _ in range(workers)]
            client.wait_for_workers(workers)
        yield address
    finally:
        for process in processes:
            os.killpg(process.pid, signal.SIGKILL)


def seconds_of(folder: Path, *args) -> float:
    """In a workspace of its own, so that no run learns the cases' times from another."""
    started = time.perf_counter()
    command = [BIN / "triage", "-C", tempfile.mkdtemp(dir=folder), "run", *args, "--no-cache"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - started


def real_cases(folder: Path, count: int, workers: int) -> bool:
    names = random.Random(0).sample(sorted(builtin_models("onnx:node", print)), count)
    sample = ["onnx:node", *(word for name in names for word in ("-k", name))]
    # In turns, as a machine's speed drifts; and with no idle cluster beside the local runs.
    local, remote = [seconds_of(folder, *sample)], []
    for _ in range(ROUNDS):
        with cluster(folder, workers) as address:
            remote.append(seconds_of(folder, *sample, "--cluster", address))
        local.append(seconds_of(folder, *sample))
        print(f"{count}: Dask {remote[-1]:.1f} s, between {local[-2]:.1f} and {local[-1]:.1f}")
    ratio = statistics.mean(remote) / statistics.mean(local)
    print(f"Dask / local: {ratio:.2f}, target ≤ {TARGET}: {'met' if ratio <= TARGET else 'MISSED'}")
    return ratio <= TARGET


def trivial_cases(folder: Path, count: int, workers: int) -> None:
    suite = folder / "trivial.toml"
    entry = '[[case]]\nsource = "onnx:node/test_abs"\nname = "case-{}"\nskip = true\n'
    suite.write_text("".join(map(entry.format, range(count))))
    with cluster(folder, workers) as address:
        ours = seconds_of(folder, suite, "--cluster", address)
        print(f"{count:,} skipped cases: {ours:.1f} s, or {ours / count * 1000:.1f} ms each")
        with Client(address) as client:
            started = time.perf_counter()
            client.gather(client.map(abs, range(count)))
            bare = time.perf_counter() - started
    print(f"Dask's own map over as many: {bare:.1f} s; ratio {ours / bare:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, default=300, help="cases of onnx:node, or 0")
    parser.add_argument("--trivial", type=int, default=50_000, help="skipped cases, or 0")
    parser.add_argument("--workers", type=int, default=1, help="processes that share the cores")
    args = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as scratch:
        met = not args.sample or real_cases(Path(scratch), args.sample, args.workers)
        if args.trivial:
            trivial_cases(Path(scratch), args.trivial, args.workers)
    sys.exit(not met)


if __name__ == "__main__":
    main()
