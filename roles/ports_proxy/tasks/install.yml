---
- name: Look for a Caddy that the host has already
  ansible.builtin.stat:
    path: /usr/bin/caddy
  register: __ports_proxy_present

# It would serve a page on port 80, and take a new configuration from any local user.
- name: Keep the package's own service from starting
  ansible.builtin.file:
    src: /dev/null
    dest: /etc/systemd/system/caddy.service
    state: link
    follow: false
  when: not __ports_proxy_present.stat.exists

- name: Install Caddy
  ansible.builtin.apt:
    name: caddy
    install_recommends: false
    cache_valid_time: 3600

- name: Add the user, in the group that may open the gate's sockets
  ansible.builtin.user:
    name: dcsuite-proxy
    group: dcsuite-ports
    system: true
    home: /var/lib/dcsuite-proxy
    create_home: false
    shell: /usr/sbin/nologin

- name: Make the directory
  ansible.builtin.file:
    path: "{{ __ports_proxy_dir }}"
    state: directory
    owner: root
    group: dcsuite-ports
    mode: "0750"
