---
argument_specs:
  main:
    short_description: Give each person an account on the nodes
    options:
      people_accounts: &accounts
        type: list
        elements: dict
        required: true
        description: The name, uid, has_sudo and ssh_keys of everyone who may log in. All others are withdrawn.
      people_as_of: &as_of
        type: raw
        description: When that list was made, in seconds since the epoch. A node ignores one that is older than its own.
      people_is_head: &is_head
        type: bool
        required: true
        description: Whether this is the head node, which makes the homes and tells Slurm.
      people_shared_user: &shared_user
        type: str
        default: cluster
        description: The user whose QOS in Slurm people get.
      people_members:
        type: list
        elements: dict
        required: true
        description: The name of every node.
      people_subnet:
        type: str
        required: true
        description: The cluster's network, in which people go from node to node without a key.
      people_follow_jobs:
        type: bool
        default: true
        description: Whether people without sudo can log in to other nodes only while they have a job there.
  accounts:
    short_description: Add and withdraw accounts and keys, and nothing else
    options:
      people_accounts: *accounts
      people_as_of: *as_of
      people_is_head: *is_head
      people_shared_user: *shared_user
