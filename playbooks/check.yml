---
- name: Check the cluster
  hosts: nodes
  gather_facts: false
  run_once: "{{ __one_process }}" # noqa: run-once[play] the strategy is linear
  vars_files: [vars/site.yml]
  vars:
    __logs_in_to_cluster: true
    __checks_follow_the_profile: true
  roles:
    - role: dcsuite.metal.burn_in
      vars:
        burn_in_level: "{{ check_level | default('quick', true) }}"
        burn_in_node_name: "{{ __hostname }}"
        burn_in_has_slurm: "{{ __has_slurm }}"
        burn_in_head: "{{ groups.head[0] }}"
        burn_in_is_bystander: "{{ inventory_hostname in check_bystanders | default([]) }}"
        burn_in_is_reserved: "{{ check_is_reserved | default(false) | bool }}"
        burn_in_partition: "{{ node_group }}"
        burn_in_user: "{{ __user }}"
        burn_in_mtu: "{{ cluster_mtu | default(1500, true) | int }}"

  post_tasks:
    - name: Finish
      ansible.builtin.import_tasks: tasks/finish.yml

    - name: Keep the login
      ansible.builtin.import_tasks: tasks/keep_login.yml
