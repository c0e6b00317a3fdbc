---
- name: Write an image to idle machines, so that their next cluster needs one boot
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

    - name: Record that nothing is staged
      dcsuite.metal.machine_record:
        update: {staged: null}

    - name: Write the image
      block:
        - name: Boot the service image
          ansible.builtin.import_role:
            name: dcsuite.metal.service_boot
            public: false

        - name: Stage the image
          ansible.builtin.import_tasks: tasks/stage.yml

      always:
        - name: Power the machine off
          dcsuite.metal.bmc_power:
            state: powered_off

    - name: Finish
      ansible.builtin.import_tasks: tasks/rest.yml

    - name: Require that the image is staged
      ansible.builtin.assert:
        that: imaging_identity is changed
        fail_msg: The image is not staged.
        quiet: true
