"""How often an inquiry names the right one of many exports: `python -m benchmarks.tracing`."""

import argparse
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support.tracing_trials import Trials, chinook_invoices, iot_cards


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--chinook", type=Path, help="the Chinook file; without it, 1,000 generated IoT cards"
    )
    parser.add_argument("--exports", type=int, default=1000)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--wrong-keys", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        scene = chinook_invoices(options.chinook) if options.chinook else iot_cards(folder, 1000)
        trials = Trials(scene, folder, options.exports)
        with closing(trials.site):
            trials.run(options.trials, printed=options.trials // 4)
            trials.wrong_keys(options.wrong_keys)
    for case, counted in trials.tally.items():
        print(f"{case:36} {counted['right']:,} of {counted.total():,}")
    print(f"the slowest inquiry, of {trials.rows:,} rows at most: {trials.slowest:.2f} s")


if __name__ == "__main__":
    main()
