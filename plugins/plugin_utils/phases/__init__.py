"""The steps of the playbooks and roles, as functions of one host. A task lists them by name, in order.

`machine` has those that use the BMC and the service image, and `node` those that only log in to a cluster's node.
Each reads the variables of the role that it belongs to, and can run twice.
"""
