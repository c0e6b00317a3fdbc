---
name: slurm
title: Slurm
description: Batch jobs across nodes and GPUs, placed by rack and fabric domain. Nodes that fail a health check are drained.
category: Schedulers
icon: 🗓️
claims_gpus: true
inputs:
  health_check_seconds:
    type: integer
    default: 120
    minimum: 0
    maximum: 65535
    description: How often each node checks its GPUs and storage; 0 for never.
  inactive_seconds:
    type: integer
    default: 180
    minimum: 0
    maximum: 65533
    description: How long an srun or salloc may be dead or suspended before Slurm may end its job; 0 for ever.
