"""What the benchmarks share: the command line, timing, peak memory and the report."""

import argparse
import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

# The plain loops and known supersamples that the tests check against.
sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))


def run(*benchmarks):
    """Run the named benchmarks, or all. Each takes the data folder. Both sides get one thread."""
    by_name = {benchmark.__name__: benchmark for benchmark in benchmarks}
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path, help="the folder of data sets; see docs/benchmarks.md")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(by_name)}")
    arguments = parser.parse_args()
    for name in arguments.names or by_name:
        print(f"== {name}", flush=True)
        with threadpool_limits(1):
            by_name[name](arguments.data)


def report(label, value, *, at_least=None, at_most=None):
    verdict = ""
    if at_least is not None:
        verdict = f"(target ≥ {at_least}: {'met' if value >= at_least else 'MISSED'})"
    if at_most is not None:
        verdict = f"(target ≤ {at_most}: {'met' if value <= at_most else 'MISSED'})"
    print(f"{label}: {value:.4g} {verdict}", flush=True)


def timed(function, *arguments, repeats=1, **options):
    """The shortest time in seconds, and the result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function(*arguments, **options)
        times.append(time.perf_counter() - start)
    return min(times), result


def peak_gigabytes(function, *arguments):
    """The peak resident memory of a new process that runs the function, and the result."""
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, function, *arguments).result()


def _with_peak(function, *arguments):
    result = function(*arguments)
    # Linux only. getrusage would count the parent's peak too.
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e9, result


def load(path):
    """Features and target of a file whose last column is the target."""
    frame = pd.read_csv(path)
    return frame.iloc[:, :-1], frame.iloc[:, -1].to_numpy()
