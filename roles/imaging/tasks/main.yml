---
- name: Write the image, with an identity
  ansible.builtin.import_tasks: stage.yml

- name: Leave the service image
  dcsuite.metal.bmc_power:
    state: powered_off
  module_defaults:
    group/dcsuite.metal.bmc: "{{ imaging_bmc }}"

- name: Boot from the disk
  ansible.builtin.import_tasks: boot.yml

- name: Wait for the installed system
  ansible.builtin.import_role:
    name: dcsuite.metal.login
    public: false
  vars:
    login_system: the installed system
    login_client_key_file: "{{ imaging_admin_key_file }}"
    login_host_public_key: "{{ imaging_host_key.public }}"
    login_timeout_seconds: "{{ imaging_boot_timeout_seconds }}"
