---
- name: Bring each node's volumes in line with its list
  hosts: nodes
  gather_facts: false
  run_once: "{{ __one_process }}" # noqa: run-once[play] the strategy is linear
  vars_files: [vars/site.yml]
  vars:
    __logs_in_to_cluster: true
    __last_phase: attach_volumes
  tasks:
    - name: Attach and detach volumes
      ansible.builtin.import_role:
        name: dcsuite.metal.volumes
        rolespec_validate: false
      vars:
        volumes_attached: "{{ node_volumes }}"

    - name: Finish
      ansible.builtin.import_tasks: tasks/finish.yml

    - name: Keep the login
      ansible.builtin.import_tasks: tasks/keep_login.yml
