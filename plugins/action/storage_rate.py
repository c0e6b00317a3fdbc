"""The storage_rate module."""

from ..plugin_utils.prices import PriceEntry


class ActionModule(PriceEntry):
    listing = ("billing", "storage-rates")
    prices = ("gib_hour_price",)
    rules = {"required_if": [("state", "present", ["currency", *prices])]}
