---
- name: Wait for the hosts
  hosts: control_plane
  gather_facts: false
  tasks:
    - name: Wait for SSH
      ansible.builtin.wait_for_connection:
        timeout: 120
