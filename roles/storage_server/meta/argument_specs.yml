---
argument_specs:
  main:
    short_description: Turn a Debian host with spare disks into a server for volumes
    options:
      storage_server_disks:
        type: list
        elements: str
        required: true
        description: Blank devices for the pool. They are joined without redundancy, so give RAID arrays.
      storage_server_public_key:
        type: str
        required: true
        description: The SSH key of the control plane. It can manage volumes, and gets no shell.
      storage_server_port:
        type: int
        default: 51820
        description: The UDP port of the tunnel, which nodes must reach.
      storage_server_tunnel_address:
        type: str
        default: 198.18.0.1
        description: The server's address inside the tunnel. Each server needs its own, which nothing else uses.
      storage_server_tunnel_mtu:
        type: int
        default: 1420
        description: The MTU of the network between nodes and server, less 80.
      storage_server_nfs_threads:
        type: int
        default: 128
        description: How many NFS requests it serves at once.
