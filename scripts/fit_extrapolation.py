"""Write the constants of `simcap.extrapolate`, from lcdb.npz in the folder SIMCAP_DATA."""

import json
import sys
from pathlib import Path

# The benchmarks are no part of the installed package.
sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.extrapolation_fit import fit_constants, training_tasks
from simcap.cli.process import run_command
from simcap.extrapolation.blend import CONSTANTS_FILE

CREDIT = (
    "Fitted by scripts/fit_extrapolation.py to LCDB 1.1 (Yan, Mohr and Viering 2025; CC BY 4.0; "
    "https://github.com/learning-curve-research/LCDB-1.1)."
)


def write_constants() -> int:
    constants = fit_constants(training_tasks())
    fitted = {name: weights._asdict() for name, weights in constants._asdict().items()}
    CONSTANTS_FILE.write_text(json.dumps({"credit": CREDIT} | fitted, indent=2) + "\n", "utf-8")
    print(f"Wrote {CONSTANTS_FILE}")
    return 0


if __name__ == "__main__":
    run_command(write_constants)
