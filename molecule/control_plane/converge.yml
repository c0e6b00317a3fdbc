---
- name: Run the playbook as it is shipped
  ansible.builtin.import_playbook: dcsuite.metal.control_plane
