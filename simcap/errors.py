"""What simcap raises when the cause is the user's to fix."""

import difflib
from collections.abc import Iterable


class SimcapError(Exception):
    """A fault whose message names its cause and its fix; the command line shows no traceback."""


class InputError(SimcapError, ValueError):
    """A key, value or size that cannot be run."""


class ContractError(SimcapError, TypeError):
    """An experiment that does not do what it declares."""


class StoreError(SimcapError):
    """A folder or file that cannot be read, written or resumed."""


class SimcapWarning(UserWarning):
    """A result that may not be what the user takes it for."""


def suggestion(name: str, choices: Iterable[str]) -> str:
    choices = list(choices)
    close = difflib.get_close_matches(name, choices, n=1)
    return f"did you mean {close[0]}?" if close else f"choose from {', '.join(choices)}"
