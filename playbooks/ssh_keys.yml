---
- name: Replace the keys that may log in
  hosts: nodes
  gather_facts: false
  run_once: "{{ __one_process }}" # noqa: run-once[play] the strategy is linear
  vars_files: [vars/site.yml]
  vars:
    __logs_in_to_cluster: true
    __last_phase: replace_keys
  tasks:
    - name: Write the keys
      ansible.builtin.import_role:
        name: dcsuite.metal.access
        tasks_from: keys
      vars:
        access_user: "{{ __user }}"
        access_ssh_keys: "{{ cluster_ssh_keys | default([]) }}"

    - name: Finish
      ansible.builtin.import_tasks: tasks/finish.yml

    - name: Keep the login
      ansible.builtin.import_tasks: tasks/keep_login.yml
