"""Failures with a cause that a program can act on."""

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ...module_utils.bmc.access import BmcError, FlashUnderWay, LoginRefused, LostReply, Unreachable
from ...module_utils.errors import MetalError
from ..reports import Cause

# What may go wrong for one host. A node or a BMC that answers nonsense causes the last three.
HOST_ERRORS = (MetalError, AnsibleError, OSError, LookupError, TypeError, ValueError)


class HostFailure(MetalError):
    def __init__(self, cause: Cause, text: str) -> None:
        super().__init__(text)
        self.cause = cause


def as_failure(error: Exception) -> HostFailure:
    if isinstance(error, HostFailure):
        return error
    if isinstance(error, LoginRefused):
        return HostFailure(Cause.BMC_REFUSED_LOGIN, str(error))
    if isinstance(error, Unreachable | LostReply):
        return HostFailure(Cause.BMC_UNREACHABLE, str(error))
    if isinstance(error, FlashUnderWay):
        return HostFailure(Cause.BUSY, str(error))
    if isinstance(error, BmcError):
        return HostFailure(Cause.BMC_FAILED, str(error))
    if isinstance(error, AnsibleConnectionFailure):
        return HostFailure(Cause.NODE_UNREACHABLE, str(error))
    if isinstance(error, LookupError | TypeError):
        return HostFailure(Cause.TASK_FAILED, f"an answer does not have the expected form ({error!r})")
    return HostFailure(Cause.TASK_FAILED, str(error))
