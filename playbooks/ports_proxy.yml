---
- name: Install and run the proxy of published ports
  hosts: control_plane
  gather_facts: false
  become: "{{ ansible_user | default('') != 'root' }}"
  roles:
    - role: dcsuite.metal.ports_proxy
