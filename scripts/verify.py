"""Recompute saved certificates. The same command is installed as ``simcap-verify``."""

from simcap.cli.verify import main

if __name__ == "__main__":
    main()
