---
- name: Write the image and boot it
  dcsuite.metal.machine_phases:
    phases: [write_image, start_installed_system, await_installed_system]
  register: __imaging

- name: Fail if that did, now that its findings are reported
  ansible.builtin.fail:
    msg: "{{ __imaging.problem }}"
  when: __imaging.problem is truthy

- name: Run the play's later tasks in the installed system
  ansible.builtin.import_role:
    name: dcsuite.metal.login
    public: false
  vars:
    login_client_key_file: "{{ imaging_admin_key_file }}"
    login_host_public_key: "{{ imaging_host_key.public }}"
    login_timeout_seconds: 0
