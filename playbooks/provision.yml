---
- name: Write the image to each node and boot it
  hosts: nodes
  gather_facts: false
  run_once: "{{ __one_process }}" # noqa: run-once[play] the strategy is linear
  vars_files: [vars/site.yml]
  vars:
    imaging_hostname: "{{ __hostname }}"
    imaging_host_key: "{{ __host_key }}"
    imaging_admin_key_file: "{{ __admin_key.file }}"
    imaging_admin_public_key: "{{ __admin_key.public }}"
  tasks:
    - name: Start the staged image, or else write it and start it
      dcsuite.metal.machine_phases:
        phases:
          - take_for_cluster
          - start_staged_system
          - await_staged_system
          - start_service_image
          - await_service_image
          - write_image
          - start_installed_system
          - await_installed_system
          - require_unmoved_cables
          - record_provisioning
      register: __outcome

    - name: Conclude
      ansible.builtin.import_tasks: tasks/conclude.yml

    - name: Keep the login
      ansible.builtin.import_tasks: tasks/keep_login.yml
