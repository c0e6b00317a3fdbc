---
- name: Set up the rails
  dcsuite.metal.node_phases:
    phases: [set_up_rails]
