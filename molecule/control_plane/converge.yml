---
- name: Run the playbook as it is shipped
  ansible.builtin.import_playbook: dcsuite.metal.control_plane

- name: Add the proxy of published ports
  ansible.builtin.import_playbook: dcsuite.metal.ports_proxy
