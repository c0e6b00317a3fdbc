---
- name: Create a cluster
  hosts: localhost
  gather_facts: false
  vars_files: [vars/answers.yml]
  vars:
    __more_names: [ends_at]
  tasks:
    - name: Check the answers
      ansible.builtin.import_tasks: tasks/check_answers.yml

    - name: Look for a cluster of this name
      dcsuite.metal.cluster_info:
        name: "{{ __text.cluster_name }}"
        tenant: "{{ __text.tenant }}"
      register: __found

    # The module would change that cluster to match these answers, its SSH keys included.
    - name: Check that the name is free, or that of a failed cluster to try again
      ansible.builtin.assert:
        that: not __found.clusters | rejectattr('state', 'in', ['FAILED', 'DELETING'])
        fail_msg: There is a cluster of this name already. Resize it, or choose another name.
        quiet: true

    - name: Create the cluster, and return its id even if that fails
      block:
        - name: Create the cluster
          dcsuite.metal.cluster:
            name: "{{ __text.cluster_name }}"
            tenant: "{{ __text.tenant }}"
            profile: "{{ __text.profile }}"
            node_count: "{{ node_count }}"
            image_version: "{{ __text.image_version }}"
            failure_policy: "{{ failure_policy | default('') }}"
            shared_storage_quota_gib: "{{ shared_storage_quota_gib | default('') }}"
            ends_at: "{{ __text.ends_at }}"
            capacity_wait_seconds: "{{ __wait_seconds }}"
            timeout_seconds: "{{ __wait_seconds | int + 14400 if __wait_seconds | int else '' }}"
            ssh_keys: "{{ ssh_keys | default('') }}"
            init_script: "{{ init_script | default('', true) | replace(__carriage_return, '') }}"
          vars:
            __wait_seconds: "{{ capacity_wait_minutes | default(0, true) | int * 60 }}"
            __carriage_return: "\r" # of a script that was pasted on Windows
          register: __done
      always:
        - name: Return the ids
          ansible.builtin.import_tasks: tasks/return_cluster.yml
