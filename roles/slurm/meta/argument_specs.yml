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
      slurm_gpu_model:
        type: str
        default: ""
        description: Their name, which gives their type, such as h100 for NVIDIA H100 80GB HBM3.
      slurm_user:
        type: str
        description: The login user, who may submit jobs. By default cluster_user, or cluster.
      slurm_preset:
        type: str
        choices: ["", basic, training]
        default: ""
        description: The settings to start from. If it is empty, a cluster keeps those that it has, and a new one gets training.
      slurm_settings:
        type: list
        elements: str
        default: []
        description: Lines for slurm.conf, each in place of the preset's for the same key.
      slurm_partitions:
        type: list
        elements: str
        default: []
        description: Each a partition's name and options, such as "debug Nodes=gpu MaxTime=30". Nodes may name partitions.
      slurm_limits:
        type: list
        elements: str
        default: []
        description: Each a QOS's name and options for sacctmgr, such as "normal MaxTRESPerUser=gres/gpu=8".
      slurm_munge_key:
        type: str
        required: true
        description: The cluster's munge key.
      slurm_unchecked_nodes:
        type: list
        elements: str
        default: []
        description: Nodes that have a new system under a known name. They take no user's job until slurm_hold allows it.
      slurm_adopts_logins:
        type: bool
        default: false
        description: Give each job a place on its nodes that its owner's SSH sessions can join.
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
      slurm_alarm_url:
        type: str
        default: ""
        description: A node that drains itself, or recovers, sends a POST to this URL followed by a slash and its name.
      slurm_health_check_seconds:
        type: int
        default: 15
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
