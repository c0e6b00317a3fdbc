---
- name: Find out which packages are installed
  ansible.builtin.package_facts:

- name: Install LVM, NFS, the iSCSI target and WireGuard
  ansible.builtin.apt:
    name: "{{ __storage_server_packages }}"
    install_recommends: false
    update_cache: "{{ __storage_server_packages is not subset(ansible_facts.packages) }}"

- name: Make the pool, and serve it
  dcsuite.metal.node_config:
    name: storage-server
    files: "{{ __storage_server_program + __storage_server_files }}"
    commands: "{{ __storage_server_commands }}"
    conditions:
      the server is running: for unit in dcsuite-storage nfs-server; do systemctl is-active $unit || exit; done
      only the tunnel reaches NFS and iSCSI: nft list table inet dcsuite_storage
