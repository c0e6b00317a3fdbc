---
argument_specs:
  main:
    short_description: Share /shared from the head node over NFS, with its size as the quota
    options:
      storage_is_server:
        type: bool
        required: true
        description: Whether this node serves the storage.
      storage_is_a_volume:
        type: bool
        default: false
        description: Whether the role volumes has mounted /shared and /home, so that no node serves them.
      storage_server_address:
        type: str
        required: true
        description: The server on the cluster network.
      storage_client_addresses:
        type: list
        elements: str
        required: true
        description: Who may mount it.
      storage_quota_gib:
        type: int
        required: true
        description: The size. One that the server's disk cannot hold is refused.
      storage_owner:
        type: str
        required: true
        description: The user who owns the top directory.
      storage_shared_homes:
        type: bool
        default: true
        description: Whether a new /shared also holds the home directories. An existing one stays as it is.
      storage_local_scratch:
        type: bool
        default: false
        description: Stripe the node's blank spare disks as /scratch.
      storage_mounts:
        type: list
        elements: dict
        default: []
        description: External storage, each with path, source, type and options. Those no longer listed are unmounted.
