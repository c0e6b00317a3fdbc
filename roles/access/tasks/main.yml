---
- name: Set up the login user and SSH between nodes
  dcsuite.metal.node_phases:
    phases: [set_up_access]
