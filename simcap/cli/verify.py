"""``simcap-verify``: recompute certificates from their saved predictors and the data."""

import argparse
from pathlib import Path
from typing import NoReturn

from simcap.cli.process import configure_jax, run_command


def main() -> NoReturn:
    run_command(_command)


def _command() -> int:
    parser = argparse.ArgumentParser("simcap-verify", description=__doc__.partition(": ")[2])
    parser.add_argument("folders", nargs="+", type=Path, help="runs that hold a certificate.json")
    parser.add_argument(
        "--relearn", action="store_true", help="also train a learnt prior again, and compare"
    )
    arguments = parser.parse_args()
    configure_jax("auto" if arguments.relearn else "cpu")  # only training gains from a GPU
    from simcap.certificates import verify
    from simcap.certificates.problem import LEARNT

    for folder in arguments.folders:
        certificate = verify(folder, relearn=arguments.relearn)
        assumed = list(certificate.assumptions)
        print(f"{folder}: verified.", *certificate.sentences(), sep="\n")
        if arguments.relearn and LEARNT in assumed:
            assumed.remove(LEARNT)
            print("The prior was learnt again from its split, and is the saved one.")
        print("Assumed, and not checked:", *assumed, sep="\n  ")
    return 0
