---
storage_server_port: 51820
storage_server_tunnel_address: 198.18.0.1
storage_server_tunnel_mtu: 1420
storage_server_nfs_threads: 128
