---
- name: Attach the volumes
  dcsuite.metal.node_phases:
    phases: [attach_volumes]
