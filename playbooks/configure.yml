---
- name: Join the nodes into a cluster
  hosts: nodes
  gather_facts: false
  any_errors_fatal: true
  run_once: "{{ __one_process }}" # noqa: run-once[play] the strategy is linear
  vars_files: [vars/site.yml]
  vars:
    __logs_in_to_cluster: true
    __member:
      name: "{{ __hostname }}"
      address: "{{ node_address }}"
      host_public_key: "{{ __host_key.public }}"
      rail_addresses: "{{ fabric_rails | map(attribute='address') }}"
    __absent: "{{ cluster_absent_members | default([]) }}"
    __lives_on_volumes: "{{ cluster_lives_on_volumes | default(false) | bool }}"
  pre_tasks:
    - name: Require one head node, and all nodes
      ansible.builtin.assert:
        that:
          - groups.head | default([]) | length == 1
          - groups.head[0] in groups.nodes
          - ansible_play_hosts_all | length == groups.nodes | length
        fail_msg: The group head must hold one host of the group nodes, and no limit may leave a node out.
        quiet: true

    - name: Describe each node to the others # noqa: run-once the strategy is linear
      dcsuite.metal.hosts_values:
        variable: __member
      register: __described
      run_once: true

    - name: List the members # noqa: run-once the strategy is linear
      ansible.builtin.set_fact:
        __members: "{{ (__described.by_host.values() | list + __absent) | sort(attribute='name') }}"
        __head: "{{ __described.by_host[groups.head[0]] }}"
      run_once: true

  roles:
    - role: dcsuite.metal.network
      tags: [network]
      vars:
        network_subnet: "{{ cluster_subnet }}"
        network_address: "{{ node_address }}"
        network_members: "{{ __members }}"
        network_mac: "{{ machine_cluster_mac | default('', true) }}"
        network_vlan_id: "{{ cluster_vlan_id | default(0, true) | int }}"
        network_mtu: "{{ cluster_mtu | default(1500, true) | int }}"

    - role: dcsuite.metal.fabric
      tags: [network]
      vars:
        fabric_members: "{{ __members }}"

    - role: dcsuite.metal.access
      vars:
        access_user: "{{ __user }}"
        access_ssh_keys: "{{ cluster_ssh_keys | default([]) }}"
        access_cluster_key: "{{ lookup('dcsuite.metal.stored_key', __keys ~ '/user') }}"
        access_members: "{{ __members }}"

    - role: dcsuite.metal.volumes
      tags: [storage]
      when: node_volumes is defined
      vars:
        volumes_attached: "{{ node_volumes | default([]) }}"

    - role: dcsuite.metal.storage
      tags: [storage]
      vars:
        storage_is_a_volume: "{{ __lives_on_volumes }}"
        storage_is_server: "{{ inventory_hostname in groups.head and not __lives_on_volumes }}"
        storage_server_address: "{{ __head.address }}"
        storage_client_addresses: "{{ __members | map(attribute='address') }}"
        storage_quota_gib: "{{ 0 if __lives_on_volumes else cluster_shared_storage_quota_gib | int }}"
        storage_owner: "{{ __user }}"
        storage_local_scratch: "{{ machine_profile.local_scratch | default(false) | bool }}"
        storage_mounts: "{{ cluster_mounts | default([]) }}"

    - role: dcsuite.metal.slurm
      when: __has_slurm
      vars:
        slurm_cluster_name: "{{ cluster_id }}"
        slurm_controller: "{{ __head.name }}"
        slurm_node_name: "{{ __hostname }}"
        slurm_partition: "{{ node_group }}"
        slurm_gpu_count: "{{ machine_profile.gpu_count | default(0) }}"
        slurm_gpu_model: "{{ machine_profile.gpu_model | default('', true) }}"
        slurm_rack: "{{ machine_rack | default(machine_leaf, true) | default('', true) }}"
        slurm_fabric_domain: "{{ machine_fabric_domain | default('', true) }}"
        slurm_absent_nodes: "{{ __absent | selectattr('slurm_node', 'defined') | map(attribute='slurm_node') }}"
        slurm_munge_key: "{{ lookup('dcsuite.metal.stored_key', __keys ~ '/munge', kind='munge') }}"

  post_tasks:
    - name: Give each person an account
      ansible.builtin.include_role:
        name: dcsuite.metal.people
      vars:
        people_members: "{{ __members }}"
        people_subnet: "{{ cluster_subnet }}"
        people_follow_jobs: "{{ __has_slurm }}"
      when: cluster_people is defined

    - name: Do without Slurm
      ansible.builtin.import_role:
        name: dcsuite.metal.slurm
        tasks_from: remove
      when: not __has_slurm

    - name: Finish
      ansible.builtin.import_tasks: tasks/finish.yml

    - name: Keep the login
      ansible.builtin.import_tasks: tasks/keep_login.yml
