---
- name: Copy the certificates and the key
  ansible.builtin.copy:
    src: "{{ item.value }}"
    dest: "{{ __ports_proxy_dir }}/{{ item.key }}"
    owner: dcsuite-proxy
    mode: "0400"
  diff: false
  loop: "{{ __ports_proxy_files | dict2items }}"
  when: item.value is truthy
  register: __ports_proxy_copied

- name: Write the configuration, if Caddy accepts it
  ansible.builtin.template:
    src: Caddyfile.j2
    dest: "{{ __ports_proxy_dir }}/Caddyfile"
    mode: "0644"
    validate: caddy validate --adapter caddyfile --config %s
  register: __ports_proxy_configured

- name: Write the unit
  ansible.builtin.template:
    src: dcsuite-proxy.service.j2
    dest: /etc/systemd/system/dcsuite-proxy.service
    mode: "0644"
  register: __ports_proxy_written

# Without its admin endpoint Caddy cannot reload. The unit has started once it listens.
- name: Start it, now and at each boot
  ansible.builtin.systemd_service:
    name: dcsuite-proxy.service
    state: "{{ 'restarted' if __ports_proxy_results | select('changed') | list else 'started' }}"
    enabled: true
    daemon_reload: "{{ __ports_proxy_written is changed }}"
  vars:
    __ports_proxy_results: "{{ [__ports_proxy_copied, __ports_proxy_configured, __ports_proxy_written] }}"
