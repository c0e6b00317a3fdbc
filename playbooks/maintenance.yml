---
- name: Keep jobs off the nodes that are out for planned work
  hosts: head
  gather_facts: false
  vars_files: [vars/site.yml]
  vars:
    __drained: "{{ maintenance_drained_nodes | default([], true) }}"
  tasks:
    - name: Log in
      ansible.builtin.import_tasks: tasks/login.yml

    - name: Reserve the nodes for the time of each window
      dcsuite.metal.slurm_maintenance:
        windows: "{{ maintenance_windows | default([], true) }}"

    - name: Drain the nodes whose window is open, and resume the others
      dcsuite.metal.slurm_drain:
        nodes: "{{ __drained }}"
        reason: planned maintenance
        end_jobs_on: "{{ maintenance_ends_jobs_on | default([], true) }}"

    - name: See which nodes still run jobs
      dcsuite.metal.slurm_drain:
        nodes: "{{ __drained }}"
        reason: planned maintenance
      register: __drain

    - name: Report the nodes that run jobs
      ansible.builtin.set_stats:
        per_host: true
        aggregate: false
        data:
          busy: "{{ __drain.busy }}"

    - name: Finish
      ansible.builtin.import_tasks: tasks/finish.yml
