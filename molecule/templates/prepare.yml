---
- name: Join the nodes
  hosts: nodes
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Run the examples that templates build on
      ansible.builtin.include_tasks: "{{ examples }}/{{ item }}.yml"
      loop: [login, network, access]
