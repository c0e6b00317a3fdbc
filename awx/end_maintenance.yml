---
- name: End or cancel a maintenance window
  hosts: localhost
  gather_facts: false
  vars_files: [vars/answers.yml]
  vars:
    __more_names: [window_name]
  tasks:
    - name: Check the answers
      ansible.builtin.import_tasks: tasks/check_answers.yml

    - name: End the window, or cancel it if it has not started
      dcsuite.metal.maintenance_window:
        name: "{{ __text.window_name }}"
        state: absent
      register: __done

    - name: Require that there was one of that name
      ansible.builtin.assert:
        that: __done.maintenance_window is not none
        fail_msg: There is no maintenance window of that name.
        quiet: true
