---
- name: Apply every template
  hosts: nodes
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Run their examples
      ansible.builtin.include_tasks: "{{ examples }}/{{ item }}.yml"
      loop: [login, monitoring, jupyterlab, ray, kubernetes]
