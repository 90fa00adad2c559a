"""``simcap-verify``: recompute certificates from their saved predictors and the data."""

import argparse
from pathlib import Path
from typing import NoReturn

from simcap.cli.process import run_command


def main() -> NoReturn:
    run_command(_command)


def _command() -> int:
    parser = argparse.ArgumentParser("simcap-verify", description=__doc__.partition(": ")[2])
    parser.add_argument("folders", nargs="+", type=Path, help="runs that hold a certificate.json")
    folders = parser.parse_args().folders
    from simcap.certificates import verify

    for folder in folders:
        certificate = verify(folder)
        print(f"{folder}: verified.", *certificate.sentences(), sep="\n")
        print("Assumed, and not checked:", *certificate.assumptions, sep="\n  ")
    return 0
