"""Drivers that put machines' ports into their clusters' segments, at Ethernet switches and InfiniBand subnet managers.

`ports` says what can be wanted of a port, and `converging` brings a switch there and reads it back. The Ethernet
drivers share their rules, in `ethernet` and `filters`, and differ only in how they spell them.

What must stay true:
- Only the ports that are named are changed, and an uplink never is.
- A port without a segment is parked. It is never cleared, since a cleared port is a trunk of every VLAN.
- Only what was read back counts. An accepted command proves nothing.
- Tenants read the failures, so these name neither an address nor a segment that was found on a port.
"""
