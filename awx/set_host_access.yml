---
- name: Close or open hosts' ways into their BMCs
  hosts: localhost
  gather_facts: false
  vars_files: [vars/answers.yml]
  vars:
    __more_names: [machines]
  tasks:
    - name: Check the answers
      ansible.builtin.import_tasks: tasks/check_answers.yml

    - name: Set each way that the vendor allows
      dcsuite.metal.machine_host_access:
        machines: "{{ [__text.machines] if __text.machines else omit }}"
        rack: "{{ __text.rack or omit }}"
        profile: "{{ __text.profile or omit }}"
        state: "{{ host_access }}"
        skip_refused: "{{ skip_refused | default(false, true) | bool }}"
      register: __done

    - name: Return what became of each way
      ansible.builtin.set_stats:
        data:
          dcs_ways: "{{ __done.ways | default({}) }}"
