---
argument_specs:
  passive:
    short_description: Make the checks that disturb no job, and report them
    options: &profile
      burn_in_required_checks:
        type: list
        elements: str
        default: []
        description: The checks that must pass; all by default. The others are only reported.
      burn_in_custom_checks:
        type: list
        elements: dict
        default: []
        description: Your own, as the node_check module takes them.
      burn_in_gpu_count:
        type: int
        default: 0
        description: How many GPUs the node must have.
      burn_in_gpu_model:
        type: str
        default: ""
        description: Words that their name must contain.
      burn_in_interconnect:
        type: str
        choices: [ethernet, infiniband, roce]
        default: ethernet
        description: What its jobs use between nodes.
      burn_in_rails:
        type: list
        elements: dict
        default: []
        description: Its rails, as the filter dcsuite.metal.rails gives them. Each must work.
      burn_in_expected:
        type: dict
        default: {}
        description: Its profile's expected values.
  main:
    short_description: Check the nodes of a configured cluster, and fail those that do not pass
    options:
      <<: *profile
      burn_in_level:
        type: str
        choices: [quick, full]
        default: quick
        description: The level full puts the GPUs under load.
      burn_in_node_name:
        type: str
        required: true
        description: The node's host name.
      burn_in_head:
        type: str
        required: true
        description: The inventory name of the node that drives the measurements between nodes.
      burn_in_is_bystander:
        type: bool
        default: false
        description: The node only serves as a partner for the others, and is not judged.
      burn_in_has_slurm:
        type: bool
        default: true
        description: Without it no job is run, and the level must be quick.
      burn_in_partition:
        type: str
        required: true
        description: Its Slurm partition.
      burn_in_partition_hosts:
        type: list
        elements: str
        description: The inventory names of that partition's nodes. It is accepted, and follows from burn_in_partition.
      burn_in_user:
        type: str
        required: true
        description: Who runs the jobs.
      burn_in_mtu:
        type: int
        default: 1500
        description: The packet size that must get through.
      burn_in_is_reserved:
        type: bool
        default: false
        description: Whether the module slurm_hold keeps the nodes for these checks.
      burn_in_timeout_seconds:
        type: int
        default: 180
        description: How long the scheduler's job may take.
