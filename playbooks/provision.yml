---
- name: Write the image to each node and boot it
  hosts: nodes
  gather_facts: false
  strategy: ansible.builtin.host_pinned
  vars_files: [vars/site.yml]
  vars:
    imaging_disks: "{{ __known.record.disks }}"
    imaging_hostname: "{{ __hostname }}"
    imaging_host_key: "{{ __host_key }}"
    imaging_admin_key_file: "{{ __admin_key.file }}"
    imaging_admin_public_key: "{{ __admin_key.public }}"
  module_defaults:
    group/dcsuite.metal.bmc: "{{ __bmc }}"
    dcsuite.metal.bmc_power: "{{ __rack }}"
    dcsuite.metal.machine_record: {state_dir: "{{ dcs_state_dir }}", name: "{{ inventory_hostname }}"}
  tasks:
    - name: Read the machine's record
      dcsuite.metal.machine_record:
      register: __known

    - name: Require an onboarded machine that no other cluster has
      ansible.builtin.assert:
        that: __known.record.disks is truthy and __known.record.cluster in (none, cluster_id)
        fail_msg: >-
          {{ 'The cluster %s has this machine. Release it first.' % __known.record.cluster if __known.record.cluster
             else 'This machine is not onboarded. Run the onboard playbook first.' }}
        quiet: true

    - name: Take the machine from the pool
      when: not __known.record.cluster
      block:
        - name: Require that it is still powered off
          dcsuite.metal.bmc_power:
            state: powered_off
          check_mode: true
          register: __cold

        - name: Leave a machine alone that someone else started
          ansible.builtin.assert:
            that: __cold is not changed
            fail_msg: This idle machine is running, which we did not cause. Find out why, then release it.
            quiet: true

        - name: Record that the cluster has the machine
          dcsuite.metal.machine_record:
            update: {cluster: "{{ cluster_id }}"}

    - name: Start it from its disk, if that is staged with the image
      ansible.builtin.include_tasks: tasks/start_staged.yml
      when: not __known.record.cluster and __known.record.staged.sha256 | default('') == __image_sha256

    - name: End here, if the node runs the image now
      ansible.builtin.include_tasks: tasks/provisioned.yml
      when: __known.record.provisioned or imaging_handover | default({}) is changed

    # Imported, since each host's include would load the role again and slow every later task of all hosts.
    - name: Boot the service image
      ansible.builtin.import_role:
        name: dcsuite.metal.service_boot
        public: false

    - name: Write the image and boot it
      ansible.builtin.import_role:
        name: dcsuite.metal.imaging
        public: false

    - name: End
      ansible.builtin.import_tasks: tasks/provisioned.yml
