---
- name: Log in with the cluster's keys
  ansible.builtin.include_role:
    name: dcsuite.metal.login
  vars:
    login_client_key_file: "{{ __admin_key.file }}"
    login_host_public_key: "{{ __host_key.public }}"
    login_timeout_seconds: "{{ __login_timeout_seconds }}"
