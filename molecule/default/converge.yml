---
- name: Form a Slurm cluster and check it
  hosts: nodes
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Run the examples that come before storage
      ansible.builtin.include_tasks: "{{ examples }}/{{ item }}.yml"
      loop: [login, network, access]

    - name: Set up a client of the shared storage, since a server needs a disk
      ansible.builtin.include_role:
        name: dcsuite.metal.storage
      vars:
        storage_is_server: false
        storage_server_address: 10.128.0.1
        storage_client_addresses: [10.128.0.1, 10.128.0.2]
        storage_quota_gib: 1
        storage_owner: cluster

    - name: Run the examples that come after it
      ansible.builtin.include_tasks: "{{ examples }}/{{ item }}.yml"
      loop: [slurm, burn_in]
