"""Measure simcap against NumPy baselines, in one run. See docs/benchmarks.md."""

from simcap.cli.benchmark import main

if __name__ == "__main__":
    main()
