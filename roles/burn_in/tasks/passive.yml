---
- name: Check the node
  dcsuite.metal.node_phases:
    phases: [check_passively]
