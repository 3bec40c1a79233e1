"""Run benchmark jobs and print their tables as Markdown."""

import argparse
import os
import platform
from importlib import import_module
from pathlib import Path

from benchmarks.standard import random_networks

NOT_JOBS = {
    "__init__",
    "__main__",
    "baselines",
    "harness",
    "random_models",
    "predictors",
    "real_tables",
    "standard",
}
JOBS = sorted({path.stem for path in Path(__file__).parent.glob("*.py")} - NOT_JOBS)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(JOBS)}; all by default")
    parser.add_argument("--only", nargs="+", metavar="NETWORK", help="just these networks")
    parser.add_argument("--seed", type=int, default=int.from_bytes(os.urandom(2)))
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="for the jobs on public tables")
    parser.add_argument("--quick", action="store_true", help="leave out pgmpy, which is slow")
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(JOBS):
        parser.error(f"no such job: {', '.join(unknown)}")
    print(f"Seed {options.seed}, Python {platform.python_version()}, {os.cpu_count()} cores")
    with random_networks(options.seed):
        for name in options.jobs or JOBS:
            job = import_module(f"benchmarks.{name}")
            print(f"\n## {job.__doc__.splitlines()[0]}\n", flush=True)
            job.run(options)


if __name__ == "__main__":
    main()
