---
- name: Boot from the disk
  ansible.builtin.import_tasks: boot.yml

- name: Wait for the staged system # noqa: ignore-errors one that does not answer is written anew
  ansible.builtin.import_role:
    name: dcsuite.metal.login
    public: false
  ignore_errors: true
  vars:
    login_system: the staged system
    login_client_key_file: "{{ imaging_staged_key_file }}"
    login_host_public_key: "{{ imaging_staged_host_public_key }}"
    login_timeout_seconds: "{{ imaging_boot_timeout_seconds }}"
    login_command: >-
      tr -d - </proc/sys/kernel/random/boot_id | grep -qxf {{ __imaging_first_boot_file }}
      && echo first boot || echo it has been booted since it was staged

- name: Give the staged system its name and keys
  dcsuite.metal.node_config:
    name: identity
    files: "{{ __imaging_identity }}"
    commands:
      - [hostname, --file, /etc/hostname]
      - [systemctl, restart, ssh.service]
  register: imaging_handover
  when: login_answer.output | default('') == 'first boot'
