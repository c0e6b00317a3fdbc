---
# A rail whose GUID no adapter has is left out here. The check reports it, so that one node's fault fails only that node.
__fabric_located: "{{ lookup('dcsuite.metal.rendered', 'located.yml.j2') | from_yaml | default([], true) }}"
__fabric_addressed: "{{ __fabric_located | selectattr('address') | list }}"
__fabric_has_ipoib: "{{ fabric_interconnect == 'infiniband' and __fabric_addressed | length > 0 }}"
__fabric_first_table: 100

__fabric_environment_file: /etc/dcsuite/environment.d/fabric.env
__fabric_settings_arguments: >-
  {{ fabric_traffic_class | int }} {{ __fabric_located | map(attribute='pci_address') | map('quote') | join(' ') }}
__fabric_addresses_by_member: >-
  {{ dict(fabric_members | map(attribute='name') | zip(fabric_members | map(attribute='rail_addresses', default=[]))) }}
__fabric_member_addresses: >-
  {{ fabric_members | map(attribute='rail_addresses', default=[]) | flatten | select
     | map('split', '/') | map('first') | join(', ') }}

# The options of node_config for this node.
__fabric_config:
  name: fabric
  files: "{{ __fabric_own_files }}"
  commands:
    - [sh, -c, "{{ 'modprobe ib_ipoib' if __fabric_has_ipoib else 'true' }}"]
    - [/usr/lib/systemd/systemd-sysctl, /etc/sysctl.d/60-dcsuite-rails.conf]
    - [/usr/local/lib/dcsuite/apply-rail-links, "{{ __fabric_addressed | map(attribute='name') | join(' ') }}"]
    - [sh, -c, "nft --file /etc/nftables.conf && nft list table inet dcsuite >/var/lib/dcsuite/firewall"]
    - [udevadm, control, --reload]
    - [systemctl, enable, dcsuite-rails.service]
    - [systemctl, restart, dcsuite-rails.service]
  conditions:
    the rails have their addresses: "{{ lookup('dcsuite.metal.rendered', 'has-addresses.sh.j2') }}"
    jobs are told the rails' devices: >-
      /usr/local/lib/dcsuite/rail-settings {{ __fabric_settings_arguments }} | cmp - {{ __fabric_environment_file }}
  timeout_seconds: 120
__fabric_own_files:
  - path: /etc/systemd/system/dcsuite-rails.service
    content: "{{ lookup('dcsuite.metal.rendered', 'dcsuite-rails.service.j2') }}"
  - path: /etc/modules-load.d/dcsuite-rails.conf
    content: "{{ 'ib_ipoib' if __fabric_has_ipoib else '' }}\n"
  - path: /etc/dcsuite/firewall/fabric.nft
    content: "{{ lookup('dcsuite.metal.rendered', 'fabric.nft.j2') }}"
__fabric_link_files: "{{ lookup('dcsuite.metal.rendered', 'links.yml.j2') | from_yaml | default([], true) }}"

# These are the same on all nodes, and are rendered once.
__fabric_shared_files:
  - path: /usr/local/lib/dcsuite/rail-settings
    content: "{{ lookup('ansible.builtin.file', 'rail-settings.sh') }}\n"
    mode: "0755"
  - path: /usr/local/lib/dcsuite/apply-rail-links
    content: "{{ lookup('ansible.builtin.file', 'apply-rail-links.sh') }}\n"
    mode: "0755"
  - path: /etc/udev/rules.d/90-dcsuite-rails.rules
    content: |
      # RDMA devices appear late in a boot, and rdma-core then renames them.
      SUBSYSTEM=="infiniband", ACTION=="add|move", RUN+="/bin/systemctl --no-block restart dcsuite-rails.service"
  # Rails that share a segment also need strict ARP, which the role network sets for all links.
  - path: /etc/sysctl.d/60-dcsuite-rails.conf
    content: |
      # The kernel's limit of 1,024 neighbours is reached by 128 nodes with eight rails.
      net.ipv4.neigh.default.gc_thresh1 = 8192
      net.ipv4.neigh.default.gc_thresh2 = 32768
      net.ipv4.neigh.default.gc_thresh3 = 65536
  - path: /etc/dcsuite/rails.json
    content: "{{ __fabric_addresses_by_member | to_json }}\n"
