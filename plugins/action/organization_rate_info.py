"""The organization_rate_info module."""

from ..plugin_utils.api_action import InfoAction


class ActionModule(InfoAction):
    listing = ("billing", "organization-rates")
    filters = ("organization",)
