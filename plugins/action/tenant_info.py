"""The tenant_info module."""

from ..plugin_utils.api_action import InfoAction


class ActionModule(InfoAction):
    listing = ("tenants",)
    filters = ("name", "organization")
    parameters = ("with_archived",)
