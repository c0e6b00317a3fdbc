---
- name: Drain some nodes, and let all others take jobs
  hosts: head
  gather_facts: false
  vars_files: [vars/site.yml]
  vars:
    __nodes: "{{ drain_nodes | default([], true) }}"
    __seconds: "{{ drain_timeout_seconds | default(900) | int }}"
    __may_stay_busy: "{{ 0 if drain_waits_for_all | default(true) | bool else [__nodes | length - 1, 0] | max }}"
    __reason: "{{ drain_reason | default('leaving the cluster', true) }}"
  tasks:
    - name: Log in
      ansible.builtin.import_tasks: tasks/login.yml

    - name: Set the deadline
      ansible.builtin.set_fact:
        __deadline: "{{ now().timestamp() + __seconds }}"

    - name: Let the right nodes take jobs, and wait for the others' to end
      dcsuite.metal.slurm_drain:
        nodes: "{{ __nodes }}"
        reason: "{{ __reason }}"
      register: __drain
      until: >-
        __drain is failed or __drain.busy | intersect(__nodes) | length <= __may_stay_busy
        or ansible_check_mode or now().timestamp() > __deadline
      retries: "{{ __seconds + 2 }}"
      delay: "{{ 2 if __seconds <= 900 else 15 }}"

    - name: End the jobs that are still running at the deadline
      dcsuite.metal.slurm_drain:
        nodes: "{{ __nodes }}"
        reason: "{{ __reason }}"
        force: true
      when: __drain.busy | intersect(__nodes) | length > __may_stay_busy and drain_ends_jobs | default(true) | bool

    - name: Report the nodes that run jobs
      ansible.builtin.set_stats:
        per_host: true
        aggregate: false
        data:
          busy: "{{ __drain.busy }}"

    - name: Finish
      ansible.builtin.import_tasks: tasks/finish.yml
