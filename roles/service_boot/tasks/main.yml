---
- name: Boot the service image
  dcsuite.metal.machine_phases:
    phases: [start_service_image, await_service_image]
  register: __service_boot

- name: Fail if that did, now that its findings are reported
  ansible.builtin.fail:
    msg: "{{ __service_boot.problem }}"
  when: __service_boot.problem is truthy

- name: Run the play's later tasks in the service image
  ansible.builtin.import_role:
    name: dcsuite.metal.login
    public: false
  vars:
    login_client_key_file: "{{ service_boot_key_dir }}/key"
    login_host_public_key: "{{ __service_boot.service_host_keys[inventory_hostname] }}"
    login_timeout_seconds: 0
  when: not ansible_check_mode
