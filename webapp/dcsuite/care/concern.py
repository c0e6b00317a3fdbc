"""The lesser of the two ways in which a check of the doctor can fail."""

from ..core.errors import DcsError


class Concern(DcsError):
    """The site works, and somebody should look."""
