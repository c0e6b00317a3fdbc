---
# Turns the inventory's variables (docs/playbooks.md) into the inputs of the roles.
__one_process: "{{ dcs_one_process | default(false, true) | bool }}"
__node_media_url: "{{ dcs_node_media_url | default(dcs_media_url, true) }}"
__fabric: "{{ machine_profile | default({}, true) | dcsuite.metal.fabric }}"
__provisioning_nic:
  mac: "{{ machine_mac }}"
  address: "{{ machine_address | default('') }}"
  gateway: "{{ machine_gateway | default('') }}"
  dns_servers: "{{ machine_dns_servers | default([]) }}"
  time_servers: "{{ machine_time_servers | default([]) }}"
  bond_pci_addresses: "{{ __fabric.bond_pci_addresses | default([]) }}"
__boot_timeout_seconds: "{{ dcs_boot_timeout_seconds | default(1200, true) | int }}"

__hostname: "{{ node_hostname | default(inventory_hostname_short, true) }}"
__user: "{{ cluster_user | default('cluster', true) }}"
__has_slurm: "{{ cluster_has_slurm | default(true) | bool }}"
__keys: "{{ dcs_state_dir }}/clusters/{{ cluster_id }}"
__admin_key: "{{ lookup('dcsuite.metal.stored_key', __keys ~ '/admin') }}"
__host_key: "{{ lookup('dcsuite.metal.stored_key', __keys ~ '/hosts/' ~ inventory_hostname) }}"
__login_timeout_seconds: "{{ [120, __boot_timeout_seconds] | min }}"

service_boot_network: "{{ __provisioning_nic }}"
service_boot_image_dir: "{{ dcs_service_image_dir }}"
service_boot_media_dir: "{{ dcs_media_dir }}"
service_boot_media_url: "{{ dcs_media_url }}"
service_boot_node_media_url: "{{ __node_media_url }}"
service_boot_network_boot_dir: "{{ dcs_network_boot_dir | default(dcs_media_dir) }}"
service_boot_method: "{{ machine_boot_method | default('auto', true) }}"
service_boot_target: "{{ machine_boot_target | default('', true) }}"
service_boot_allow_network_boot: "{{ machine_allow_network_boot | default(false, true) | bool }}"
service_boot_key_dir: "{{ dcs_state_dir }}/boots/{{ inventory_hostname }}"
service_boot_timeout_seconds: "{{ __boot_timeout_seconds }}"

fabric_interconnect: "{{ machine_profile.interconnect | default('ethernet', true) }}"
fabric_mtu: "{{ __fabric.mtu | default(0) }}"
fabric_traffic_class: "{{ __fabric.traffic_class | default(0) }}"
fabric_rails: >-
  {{ machine_profile | dcsuite.metal.rails(
       node_address, cluster_subnet, guids=machine_rail_guids | default([], true),
       addresses=machine_rail_addresses | default([], true), gateways=machine_rail_gateways | default([], true))
     if 'rails' in __fabric else [] }}

people_accounts: "{{ cluster_people }}"
people_as_of: "{{ cluster_people_as_of | default(none) }}"
people_shared_user: "{{ __user }}"
people_is_head: "{{ inventory_hostname in groups.head | default([]) }}"

burn_in_rails: "{{ fabric_rails }}"
burn_in_gpu_count: "{{ machine_profile.gpu_count | default(0) }}"
burn_in_gpu_model: "{{ machine_profile.gpu_model | default('', true) }}"
burn_in_interconnect: "{{ machine_profile.interconnect | default('ethernet', true) }}"
burn_in_expected: "{{ machine_profile.expected | default({}, true) }}"
burn_in_custom_checks: "{{ machine_profile.custom_checks | default([], true) }}"
burn_in_required_checks: "{{ machine_profile.required_checks | default([], true) }}"

sanitize_erase_disks: "{{ erase_disks | default(false, true) | bool }}"
sanitize_firmware_erase: "{{ machine_profile.firmware_erase | default(false) | bool }}"

imaging_network: "{{ __provisioning_nic }}"
imaging_image_dir: "{{ node_image_dir }}"
imaging_image_url: "{{ node_image_url | default('', true) }}"
imaging_media_dir: "{{ dcs_media_dir }}"
imaging_media_url: "{{ __node_media_url }}"
imaging_disk_serial: "{{ machine_boot_disk_serial | default('', true) }}"
imaging_root_size_gib: "{{ machine_profile.root_size_gib | default(100) }}"
imaging_boot_timeout_seconds: "{{ __boot_timeout_seconds }}"
