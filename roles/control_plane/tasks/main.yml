---
- name: Require settings that can work
  ansible.builtin.assert:
    that:
      - control_plane_workers | int == 1 or __control_plane_has_server or 'database_url' in control_plane_settings
      - control_plane_workers | int > 0
      - control_plane_tls_cert_file is truthy == control_plane_tls_key_file is truthy
    fail_msg: There must be a worker, more than one need PostgreSQL, and a certificate needs its key.
    quiet: true

- name: Require a place for the gate's sockets that systemd can make
  ansible.builtin.assert:
    that: __control_plane_socket_dir is match('/run/.')
    fail_msg: With this role, ports_socket_dir must lie below /run.
    quiet: true

- name: Install the program
  ansible.builtin.import_tasks: install.yml

- name: Set up PostgreSQL
  ansible.builtin.include_tasks: postgresql.yml
  when: __control_plane_has_server

- name: Configure and start it
  ansible.builtin.import_tasks: run.yml
