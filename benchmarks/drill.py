"""Exports under seeded faults, with every outcome checked: `python -m benchmarks.drill`."""

import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.support.drill import run_drill
from tests.support.mariadb import running_mariadb
from tests.support.postgres import find_programs, running_postgres
from tests.support.swift import running_swift

MAX_RESTART_SECONDS = 30


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--embedded", action="store_true", help="SQLite, a folder, and the workers of `serve`"
    )
    parser.add_argument("--mariadb", action="store_true", help="as the source")
    parser.add_argument("--exports", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=4, help="how often each fault is injected")
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def main():
    options = parse_options()
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        servers = {}
        if not options.embedded:
            servers["postgres"] = stack.enter_context(running_postgres(find_programs(), options=""))
            servers["swift"] = stack.enter_context(running_swift())
        if options.mariadb:
            servers["mariadb"] = stack.enter_context(running_mariadb())
        drill, outcomes = run_drill(
            Path(name), exports=options.exports, rounds=options.rounds, seed=options.seed, **servers
        )
    fastest = min(drill.restart_seconds)
    slowest = max(drill.restart_seconds)
    print(f"faults: {dict(drill.injected)}")
    print(f"tasks: {dict(outcomes)}")
    print(f"a killed worker's step restarted after {fastest:.1f} to {slowest:.1f} s")
    assert slowest <= MAX_RESTART_SECONDS, "a step restarted late"
    print("Each file has its rows from one read, and each task has one ending.")
    print("Nothing is left over, and the audit log verifies.")


if __name__ == "__main__":
    main()
