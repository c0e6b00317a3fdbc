---
- name: Write people's accounts
  dcsuite.metal.node_phases:
    phases: [write_people]
