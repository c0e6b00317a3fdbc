---
- name: Install the system packages
  ansible.builtin.apt:
    name: "{{ __control_plane_packages + ['postgresql'] * (__control_plane_has_server | int) }}"
    install_recommends: false
    cache_valid_time: 3600

- name: Add the user
  ansible.builtin.user:
    name: dcsuite
    system: true
    home: /var/lib/dcsuite
    create_home: false
    shell: /usr/sbin/nologin

- name: Add the group that the gate of published ports shares with their proxy
  ansible.builtin.group:
    name: dcsuite-ports
    system: true

- name: Give the user the ids with which it builds images without root
  ansible.builtin.lineinfile:
    path: "{{ item }}"
    regexp: "^dcsuite:"
    line: dcsuite:1500000000:65536 # above all that useradd gives out
    create: true
    mode: "0644"
  loop: [/etc/subuid, /etc/subgid]

- name: Make the directories
  ansible.builtin.file:
    path: "{{ item.path }}"
    state: directory
    owner: "{{ item.owner | default('root') }}"
    group: dcsuite
    mode: "{{ item.mode }}"
  loop:
    - {path: /opt/dcsuite, mode: "0755"}
    - {path: /etc/dcsuite, mode: "0750"}
    - {path: /var/lib/dcsuite, owner: dcsuite, mode: "0700"}
    - {path: "{{ control_plane_settings.data_dir | default('/var/lib/dcsuite') }}", owner: dcsuite, mode: "0700"}

- name: Copy the wheel
  ansible.builtin.copy:
    src: "{{ control_plane_package }}"
    dest: "{{ __control_plane_wanted }}"
    mode: "0644"
  register: __control_plane_wheel
  when: __control_plane_is_wheel

# Each release gets an environment of its own, so a failed install leaves the running one alone.
- name: Name the release's environment
  ansible.builtin.set_fact:
    __control_plane_venv: >-
      /opt/dcsuite/{{ ([control_plane_package, __control_plane_wheel.checksum | default(''), __control_plane_pins,
                        __control_plane_extras] | join | hash('sha256'))[:12] }}

- name: Install the Python packages
  ansible.builtin.shell:
    cmd: |
      set -e
      umask 022
      python3 -m venv --clear {{ __control_plane_venv }}
      cd {{ __control_plane_venv }}
      cat >constraints.txt
      bin/pip install --quiet --constraint constraints.txt -- {{ __control_plane_wanted | quote }} {{ __control_plane_extras }}
      touch installed
    stdin: "{{ __control_plane_pins }}"
    creates: "{{ __control_plane_venv }}/installed"
