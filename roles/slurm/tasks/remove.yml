---
- name: Stop Slurm
  dcsuite.metal.node_phases:
    phases: [remove_slurm]
