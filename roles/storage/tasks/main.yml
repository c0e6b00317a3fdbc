---
# The server comes first, since it refuses a client that it does not know yet.
- name: Serve the shared storage
  dcsuite.metal.node_phases:
    phases: [serve_storage]
    only_if: storage_is_server

- name: Mount shared, scratch and external storage
  dcsuite.metal.node_phases:
    phases: [mount_storage]
    unless: storage_is_server
