---
- name: Validate idle machines again, without writing to their disks
  hosts: nodes
  gather_facts: false
  strategy: ansible.builtin.host_pinned
  vars_files: [vars/site.yml]
  module_defaults:
    group/dcsuite.metal.bmc: "{{ __bmc }}"
    dcsuite.metal.bmc_power: "{{ __rack }}"
    dcsuite.metal.machine_record: {state_dir: "{{ dcs_state_dir }}", name: "{{ inventory_hostname }}"}
  tasks:
    - name: Require an idle machine
      ansible.builtin.import_tasks: tasks/require_idle.yml

    - name: Inspect the machine
      block:
        - name: Boot the service image
          ansible.builtin.import_role:
            name: dcsuite.metal.service_boot
            public: false

        - name: Validate the hardware
          ansible.builtin.import_tasks: tasks/validate.yml

        - name: Require the recorded disks
          ansible.builtin.assert:
            that: __changes | length == 0
            fail_msg: "its disks are not those recorded at onboarding: {{ __changes | to_json }}"
            quiet: true
          vars:
            __changes: "{{ __known.record.disks | dcsuite.metal.disk_differences(__host_view.hardware.disks) }}"

      always:
        - name: Power the machine off
          dcsuite.metal.bmc_power:
            state: powered_off

    - name: Finish
      ansible.builtin.import_tasks: tasks/rest.yml
