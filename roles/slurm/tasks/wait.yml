---
- name: Wait for the shared storage and Slurm
  dcsuite.metal.node_phases:
    phases: [await_node, await_slurm]
