---
- name: Copy the certificate and its key
  ansible.builtin.copy:
    src: "{{ item.value }}"
    dest: /etc/dcsuite/{{ item.key }}
    group: dcsuite
    mode: "0640"
  diff: false
  loop: "{{ {'tls.crt': control_plane_tls_cert_file, 'tls.key': control_plane_tls_key_file} | dict2items }}"
  when: item.value is truthy

- name: Write the settings, if the release accepts them
  ansible.builtin.template:
    src: dcsuite.toml.j2
    dest: /etc/dcsuite/dcsuite.toml
    group: dcsuite
    mode: "0640"
    validate: "{{ __control_plane_venv }}/bin/dcs serve --check --config %s"
  diff: false
  register: __control_plane_configured

- name: Write the units and the dcs command
  ansible.builtin.template:
    src: "{{ item.template }}"
    dest: "{{ item.path }}"
    mode: "{{ item.mode | default('0644') }}"
  loop:
    - {template: dcsuite.target.j2, path: /etc/systemd/system/dcsuite.target}
    - {template: dcsuite.service.j2, path: /etc/systemd/system/dcsuite@.service}
    - {template: dcsuite.service.j2, path: /etc/systemd/system/dcsuite-worker@.service, is_worker: true}
    - {template: dcsuite.service.j2, path: /etc/systemd/system/dcsuite@gate.service, is_gate: true}
    - {template: dcs.j2, path: /usr/local/bin/dcs, mode: "0755"}
  register: __control_plane_written

# All processes must be of one release, and this also ends workers that are no longer wanted.
- name: Stop what runs with the old ones # noqa: no-handler command-instead-of-module the module takes no patterns
  ansible.builtin.command: systemctl stop dcsuite@*.service dcsuite-worker@*.service dcsuite.target
  changed_when: true
  when: __control_plane_configured is changed or __control_plane_written is changed

- name: Start it, now and at each boot
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    state: started
    enabled: "{{ item.endswith('.target') or omit }}"
    daemon_reload: "{{ __control_plane_written is changed }}"
  loop: "{{ ['dcsuite.target'] + __control_plane_units }}"

- name: Wait until the API answers
  ansible.builtin.uri:
    url: >-
      http{{ 's' if __control_plane_settings.tls_cert_file is defined else '' }}://{{
      __control_plane_settings.listen | default('127.0.0.1:8700') | replace('0.0.0.0', '127.0.0.1') }}/readyz
    validate_certs: false # its certificate does not name the loopback address, and nothing secret is sent
    use_proxy: false
  register: __control_plane_ready
  until: __control_plane_ready.status == 200
  retries: 60
  delay: 2
