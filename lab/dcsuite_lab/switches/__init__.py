"""Counterparts for the switch drivers: the real Open vSwitch and OpenSM, and fronts for what cannot be had.

The fronts for NVUE, eAPI and UFM follow their makers' documentation. They keep a configuration, and carry no traffic.
"""
