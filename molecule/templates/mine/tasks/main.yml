---
- name: Leave a mark
  ansible.builtin.copy:
    dest: /etc/mine
    content: "{{ inventory_hostname }}\n"
    mode: "0644"
