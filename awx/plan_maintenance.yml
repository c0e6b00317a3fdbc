---
- name: Plan, move or extend a maintenance window
  hosts: localhost
  gather_facts: false
  vars_files: [vars/answers.yml]
  vars:
    __more_names: [window_name, machines, starts_at, ends_at, tenant_message]
  tasks:
    - name: Check the answers
      ansible.builtin.import_tasks: tasks/check_answers.yml

    - name: Plan the window
      dcsuite.metal.maintenance_window:
        name: "{{ __text.window_name }}"
        machines: "{{ __text.machines or omit }}"
        rack: "{{ __text.rack or omit }}"
        starts_at: "{{ __text.starts_at or omit }}"
        ends_at: "{{ __text.ends_at }}"
        message: "{{ __text.tenant_message }}"
        action: "{{ node_action }}"
        running_jobs: "{{ running_jobs }}"
        update_firmware: "{{ firmware == 'update' }}"
      register: __done

    - name: Return its id
      ansible.builtin.set_stats:
        data:
          dcs_window_id: "{{ __done.maintenance_window.id | default('') }}"
