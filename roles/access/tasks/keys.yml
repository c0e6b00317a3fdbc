---
- name: Replace the user's keys
  dcsuite.metal.node_phases:
    phases: [await_node, replace_keys]
