"""Errors meant for users. Each message says what happened, where, and what to try."""


class TwinloopError(Exception):
    """The command line prints these as a short message, without a traceback."""


class InputError(TwinloopError, ValueError):
    """A file, setting or argument that cannot be used."""


class PolicyMismatch(InputError):
    """A sound policy that was made for another robot, task, adapter or rate."""


class MissingTool(TwinloopError):
    """A system package or an optional library is not installed."""


def missing_extra(purpose: str, extra: str) -> MissingTool:
    """pip adds an extra to the twinloop that is installed, whether from a clone or a wheel."""
    return MissingTool(f"{purpose} needs optional libraries. Run: pip install 'twinloop[{extra}]'")


class DeviceError(TwinloopError):
    """A port, board or camera does not behave as it must."""


class OperatorNeeded(DeviceError):
    """The robot is parked and cannot go on until a person helps."""
