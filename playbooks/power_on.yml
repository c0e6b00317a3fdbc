---
- name: Start a cluster's nodes from their disks
  hosts: nodes
  gather_facts: false
  run_once: "{{ __one_process }}" # noqa: run-once[play] the strategy is linear
  vars_files: [vars/site.yml]
  tasks:
    - name: Power the machine on
      dcsuite.metal.machine_phases:
        phases:
          - start_from_disk
      register: __outcome

    - name: Conclude
      ansible.builtin.import_tasks: tasks/conclude.yml
