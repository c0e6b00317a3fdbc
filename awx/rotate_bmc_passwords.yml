---
- name: Rotate BMC passwords
  hosts: localhost
  gather_facts: false
  vars_files: [vars/answers.yml]
  vars:
    __more_names: [machines]
  tasks:
    - name: Check the answers
      ansible.builtin.import_tasks: tasks/check_answers.yml

    - name: Give each BMC a generated password
      dcsuite.metal.bmc_password_rotation:
        machines: "{{ [__text.machines] if __text.machines else omit }}"
        rack: "{{ __text.rack or omit }}"
        profile: "{{ __text.profile or omit }}"
        skip_refused: "{{ skip_refused | default(false, true) | bool }}"
      register: __done

    - name: Return the names of those that have a new one
      ansible.builtin.set_stats:
        data:
          dcs_machines: "{{ __done.machines | selectattr('outcome', 'eq', 'completed') | map(attribute='name') }}"
