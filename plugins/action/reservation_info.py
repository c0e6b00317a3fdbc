"""The reservation_info module."""

from ..plugin_utils.api_action import InfoAction


class ActionModule(InfoAction):
    listing = ("reservations",)
    parameters = ("profile", "ended")
