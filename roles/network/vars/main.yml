---
# NCCL and Open MPI choose a link and not an address, so the cluster address stands alone on the link "cluster".
__network_kind: "{{ 'vlan' if network_vlan_id | int else 'macvlan' if network_mac else network_untagged_kind }}"
__network_kind_as_ip_shows_it:
  vlan: " vlan protocol 802.1Q id {{ network_vlan_id | int }} "
  macvlan: " macvlan +mode {{ 'passthru' if network_mac else 'bridge' }} "
  ipvlan: " ipvlan "

# On a NIC that it shares with the provisioning network, the cluster network adds to that one's file.
__network_nic_file: "{{ '20-cluster.network' if network_mac else '10-provisioning.network' }}"

__network_link_script: "{{ lookup('ansible.builtin.file', 'apply-link.sh') }}"

# The options of node_config for this node.
__network_config:
  name: network
  files:
    - path: /etc/systemd/network/{{ __network_nic_file }}{{ '' if network_mac else '.d/cluster.conf' }}
      content: "{{ lookup('dcsuite.metal.rendered', 'link.network.j2') }}"
    # A running networkd knows the link by this file's name, whatever its kind.
    - path: /etc/systemd/network/30-cluster-vlan.netdev
      content: "{{ lookup('dcsuite.metal.rendered', 'cluster.netdev.j2') }}"
    # It comes first, since the link may have its NIC's MAC address, and would then match the NIC's file.
    - path: /etc/systemd/network/05-cluster.network
      content: |
        [Match]
        Name=cluster

        [Link]
        MTUBytes={{ network_mtu | int }}

        [Network]
        Address={{ network_address }}/{{ network_subnet.split('/')[1] }}
        LinkLocalAddressing=no
  commands:
    - [nft, --file, /etc/nftables.conf]
    - [sh, -c, "mkdir -p /var/lib/dcsuite && nft list table inet dcsuite >/var/lib/dcsuite/firewall"]
    - [systemctl, enable, --no-reload, nftables.service]
    - [/usr/local/sbin/dcsuite-environment]
    - [sh, -c, "set -- /sys/class/infiniband/*; [ ! -e $1 ] || systemctl start dcsuite-rdma-ports.service"]
    - - sh
      - -c
      - "{{ __network_link_script }}"
      - apply-link
      - "{{ network_address }}"
      - "{{ __network_kind_as_ip_shows_it[__network_kind] }}"
      - "{{ __network_nic_file }}"
  conditions:
    the firewall is as declared: nft list table inet dcsuite | cmp - /var/lib/dcsuite/firewall
    the node has its cluster address: >-
      [ "$(ip -oneline address show up to {{ network_address | quote }} | cut -d' ' -f2)" = cluster ]
    logins and libraries have the network settings: /usr/local/sbin/dcsuite-environment --check
  until: [ping, -c1, -W1, -I, "{{ network_address }}", "{{ network_address }}"]
  timeout_seconds: 120

# These are the same on all nodes, and are rendered once.
__network_shared_files:
  - path: /etc/sysctl.d/60-dcsuite-network.conf
    content: |
      # Each link answers ARP for its own addresses only. Otherwise members' packets reach the wrong link and are dropped.
      net.ipv4.conf.all.arp_ignore = 1
      net.ipv4.conf.all.arp_announce = 2
      net.ipv4.conf.all.arp_notify = 1
  - path: /etc/hosts
    content: "{{ lookup('dcsuite.metal.rendered', 'hosts.j2') }}"
  - path: /etc/nftables.conf
    content: "{{ lookup('dcsuite.metal.rendered', 'nftables.conf.j2') }}"
  - path: /etc/dcsuite/environment.d/network.env
    content: "{{ lookup('ansible.builtin.file', 'network.env') }}\n"
  - path: /usr/local/sbin/dcsuite-environment
    content: "{{ lookup('ansible.builtin.file', 'dcsuite-environment.sh') }}\n"
    mode: "0755"
  - path: /etc/systemd/system/dcsuite-rdma-ports.service
    content: "{{ lookup('ansible.builtin.file', 'dcsuite-rdma-ports.service') }}\n"
  - path: /etc/udev/rules.d/90-dcsuite-rdma-ports.rules
    content: |
      SUBSYSTEM=="infiniband", TAG+="systemd", ENV{SYSTEMD_WANTS}+="dcsuite-rdma-ports.service"
