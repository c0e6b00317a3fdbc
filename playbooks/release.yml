---
- name: Erase machines and return them to the pool
  hosts: nodes
  gather_facts: false
  strategy: ansible.builtin.host_pinned
  vars_files: [vars/site.yml]
  module_defaults:
    group/dcsuite.metal.bmc: "{{ __bmc }}"
    dcsuite.metal.bmc_power: "{{ __rack }}"
    dcsuite.metal.machine_record: {state_dir: "{{ dcs_state_dir }}", name: "{{ inventory_hostname }}"}
  tasks:
    - name: Read the machine's record
      dcsuite.metal.machine_record:
      register: __known

    - name: Require consent, and an onboarded machine
      ansible.builtin.assert:
        that: sanitize_erase_disks and __known.record.disks is truthy
        fail_msg: >-
          {{ 'Releasing erases every local disk. Set erase_disks to true to go ahead.' if __known.record.disks
             else 'This machine is not onboarded, so its disks are not known.' }}
        quiet: true

    - name: Check the BMC by powering the machine off
      dcsuite.metal.bmc_power:
        state: powered_off

    - name: Erase and inspect the machine
      block:
        - name: Boot the service image
          ansible.builtin.import_role:
            name: dcsuite.metal.service_boot
            public: false

        - name: Erase the disks
          ansible.builtin.import_role:
            name: dcsuite.metal.sanitize
            public: false
          vars:
            sanitize_disks: "{{ __known.record.disks }}"

        - name: Validate the hardware
          ansible.builtin.import_tasks: tasks/validate.yml

        - name: Record that no cluster has the machine, and drop its keys
          dcsuite.metal.machine_record:
            update: {cluster: null, provisioned: false, staged: null, baseline: "{{ __baseline }}"}

        - name: Stage the image
          ansible.builtin.include_tasks: tasks/stage.yml
          when: stage_image | default(false, true) | bool

      always:
        - name: Power the machine off
          dcsuite.metal.bmc_power:
            state: powered_off

    - name: Finish
      ansible.builtin.import_tasks: tasks/rest.yml
