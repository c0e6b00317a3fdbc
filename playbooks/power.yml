---
- name: Set the power of many machines at once
  hosts: nodes
  gather_facts: false
  run_once: true # noqa: run-once[play] the strategy is linear
  tasks:
    - name: Set the power
      dcsuite.metal.machine_phases:
        phases: [set_wanted_power]
        at_once: 256
      register: __power
      failed_when: __power.problems is undefined # the last task fails for the machines, after they are reported

    - name: Report each machine
      ansible.builtin.set_stats:
        aggregate: false
        data:
          all_nodes: {switched: "{{ __power.switched }}", problems: "{{ __power.problems }}"}

    - name: Require that all of them obeyed
      ansible.builtin.fail:
        msg: "{{ __power.problems }}"
      when: __power.problems is truthy
