---
- name: Replace a faulty node
  hosts: localhost
  gather_facts: false
  vars_files: [vars/answers.yml]
  vars:
    __more_names: [ticket]
  tasks:
    - name: Check the answers
      ansible.builtin.import_tasks: tasks/check_answers.yml

    - name: Check that its disks may be erased
      ansible.builtin.assert:
        that: erase_disks | default(false, true) | bool
        fail_msg: A node that is replaced has its own disks erased. To confirm it, answer yes.
        quiet: true

    - name: Replace the node
      dcsuite.metal.node_replace:
        machines: ["{{ __text.machine }}"]
      register: __done

    - name: Note the ticket
      dcsuite.metal.machine_note:
        machines: ["{{ __text.machine }}"]
        text: It is out of its cluster for repair.
        ticket: "{{ __text.ticket }}"
      when: __text.ticket != ''

    - name: Return the ids
      ansible.builtin.set_stats:
        aggregate: false
        data:
          dcs_operation_ids: "{{ __done.machines | map(attribute='operation_id') | select }}"
