"""Failures, as tofu shows them."""

from collections.abc import Iterator
from contextlib import contextmanager

from tf.utils import Diagnostics

from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError
from ansible_collections.dcsuite.metal.plugins.module_utils.waiting import CalledOff

from ..cli.kit.exits import Failure
from ..cli.kit.text import plain

# A fault of our own counts too: one that ended the call would take its state with it.
TROUBLE = (Exception, CalledOff)


def in_words(error: BaseException) -> str:
    if isinstance(error, CalledOff):
        return "the apply was interrupted. What the control plane has accepted goes on"
    return plain(str(error) if isinstance(error, MetalError | Failure) else f"internal error: {error!r}")


@contextmanager
def reported(diagnostics: Diagnostics, summary: str) -> Iterator[None]:
    """Make a failure of the block an error of this call, and go on after the block."""
    try:
        yield
    except TROUBLE as error:
        diagnostics.add_error(summary, in_words(error))
