"""The rate module."""

from ..plugin_utils.prices import PriceEntry


class ActionModule(PriceEntry):
    listing = ("billing", "rates")
    prices = ("node_hour_price", "gpu_hour_price")
    rules = {"required_if": [("state", "present", ["currency"]), ("state", "present", prices, True)]}
