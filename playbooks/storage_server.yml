---
- name: Serve volumes
  hosts: storage_server
  gather_facts: false
  become: "{{ ansible_user | default('') != 'root' }}"
  roles:
    - role: dcsuite.metal.storage_server
