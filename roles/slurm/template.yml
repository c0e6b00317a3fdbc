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
    default: 15
    minimum: 0
    maximum: 65535
    description: How often each node checks its GPUs and storage; 0 for never.
  inactive_seconds:
    type: integer
    default: 180
    minimum: 0
    maximum: 65533
    description: How long an srun or salloc may be dead or suspended before Slurm may end its job; 0 for ever.
  preset:
    choices: [basic, training]
    description: The settings to start from. Without it a cluster keeps those that it has, and a new one gets training.
  settings:
    type: list
    description: Lines for slurm.conf, such as MaxArraySize=10000. Each takes the place of the preset's for the same key.
  partitions:
    type: list
    description: Each a name and options, such as "debug Nodes=gpu MaxTime=30". Nodes may name node groups, or ALL.
  limits:
    type: list
    description: Each a QOS and its options for sacctmgr, such as "normal MaxTRESPerUser=gres/gpu=8".
