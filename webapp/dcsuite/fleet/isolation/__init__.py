"""Isolation at the switch: which ports are in which segments, and the proof of it.

Who owns what:
- A `Switch` is an Ethernet switch or a subnet manager that an operator has registered.
- A `Binding` is one cable of a machine. It says what is wanted of its port, and what was last read back. A port that no
  cluster has keeps its row, and is parked.
- The collection's drivers change the switches, in the playbooks `attach` and `detach`. Node work runs them in the
  phases BIND and PARK, and `sweeping` runs them for ports that somebody has changed.

What must stay true:
- A binding is stored before it is made, and keeps its holder and its segment until it has been read back as parked.
  Only then are the VLAN and the P_Key free, and only then is the node erased.
- A run describes its ports while it holds their switches' locks, so no run applies a wish that a later one has undone.
- A reading counts only for the wish that it was compared with.
"""
