---
# On a NIC that it shares with the provisioning network, the cluster network adds to that one's file.
__network_link_file: >-
  {{ '20-cluster.network' if network_mac else '10-provisioning.network.d/cluster.conf' }}

__network_files:
  - path: /etc/systemd/network/{{ __network_link_file }}
    content: "{{ lookup('dcsuite.metal.rendered', 'link.network.j2') }}"
  - path: /etc/hosts
    content: "{{ lookup('dcsuite.metal.rendered', 'hosts.j2') }}"
  - path: /etc/nftables.conf
    content: "{{ lookup('dcsuite.metal.rendered', 'nftables.conf.j2') }}"

__network_vlan_files:
  - path: /etc/systemd/network/30-cluster-vlan.netdev
    content: |
      [NetDev]
      Name=cluster
      Kind=vlan
      MTUBytes={{ network_mtu | int }}

      [VLAN]
      Id={{ network_vlan_id | int }}
  - path: /etc/systemd/network/30-cluster-vlan.network
    content: |
      [Match]
      Name=cluster

      [Network]
      Address={{ network_address }}/{{ network_subnet.split('/')[1] }}
      LinkLocalAddressing=no

__network_has_address: ip -o address show up to {{ network_address | quote }} | grep -q .
__network_address_file: "{{ '30-cluster-vlan.network' if network_vlan_id else __network_link_file.split('.d/')[0] }}"
