"""What simcap raises when the cause is the user's to fix."""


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
