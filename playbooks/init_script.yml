---
- name: Run the cluster's init script
  hosts: nodes
  gather_facts: false
  run_once: "{{ __one_process }}" # noqa: run-once[play] the strategy is linear
  vars_files: [vars/site.yml]
  vars:
    __logs_in_to_cluster: true
    __last_phase: run_init_script
  tasks:
    - name: Run it, if there is one
      dcsuite.metal.node_phases:
        phases: [await_node, run_init_script]
      register: __outcome
      when: cluster_init_script | default('', true) is truthy

    - name: Conclude
      ansible.builtin.import_tasks: tasks/conclude.yml

    - name: Keep the login
      ansible.builtin.import_tasks: tasks/keep_login.yml
