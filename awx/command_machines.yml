---
- name: Do one thing to many machines
  hosts: localhost
  gather_facts: false
  vars_files: [vars/answers.yml]
  vars:
    __more_names: [machines, machine_state, labels, reason]
  tasks:
    - name: Check the answers
      ansible.builtin.import_tasks: tasks/check_answers.yml

    - name: Carry out the command
      dcsuite.metal.machine_command:
        command: "{{ machine_command }}"
        machines: "{{ __text.machines or omit }}"
        rack: "{{ __text.rack or omit }}"
        profile: "{{ __text.profile or omit }}"
        machine_state: "{{ __text.machine_state or omit }}"
        labels: "{{ __text.labels or omit }}"
        reason: "{{ __text.reason }}"
        graceful: true
        erase_disks: "{{ erase_disks | default(false, true) | bool }}"
        skip_refused: "{{ skip_refused | default(false, true) | bool }}"
      register: __done

    - name: Return what became of each machine
      ansible.builtin.set_stats:
        aggregate: false
        data:
          dcs_outcomes: "{{ __done.machines | items2dict(key_name='name', value_name='outcome') }}"
