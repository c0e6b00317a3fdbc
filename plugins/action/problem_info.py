"""The problem_info module."""

from ..plugin_utils.api_action import InfoAction


class ActionModule(InfoAction):
    listing = ("problems",)
    filters = ("kind", "subject_name")
