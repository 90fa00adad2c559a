"""Draw saved runs and sweeps. The same command is installed as ``simcap-plot``."""

from simcap.cli.plot import main

if __name__ == "__main__":
    main()
