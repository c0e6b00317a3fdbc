---
- name: Set up people's logins
  dcsuite.metal.node_phases:
    phases: [set_up_logins, write_people]
