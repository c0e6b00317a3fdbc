---
argument_specs:
  main:
    short_description: Form a Slurm cluster from the play's hosts
    options:
      slurm_cluster_name:
        type: str
        required: true
        description: The name that Slurm shows.
      slurm_controller:
        type: str
        required: true
        description: The host name of the node that runs slurmctld.
      slurm_node_name:
        type: str
        required: true
        description: This node's host name.
      slurm_partition:
        type: str
        required: true
        description: Its partition. The one with the most GPUs a node is the default.
      slurm_gpu_count:
        type: int
        default: 0
        description: Its GPUs, which become GRES.
      slurm_munge_key:
        type: str
        required: true
        description: The cluster's munge key.
      slurm_timeout_seconds:
        type: int
        default: 180
        description: How long the node may take to register.
      slurm_rack:
        type: str
        default: ""
        description: Its rack, for Slurm's topology.
      slurm_fabric_domain:
        type: str
        default: ""
        description: Its fabric domain, likewise.
      slurm_health_check_seconds:
        type: int
        default: 120
        description: How often each node checks its GPUs and storage; 0 for never.
      slurm_inactive_seconds:
        type: int
        default: 180
        description: How long an srun or salloc may be dead or suspended before Slurm may end its job; 0 for ever.
      slurm_absent_nodes:
        type: list
        elements: dict
        default: []
        description: Nodes that belong to the cluster and not to this play, each as the role reported it in slurm_node.
  wait:
    short_description: Wait until a node that was started has its shared storage and is known to Slurm
    options:
      slurm_node_name:
        type: str
        required: true
        description: This node's name.
