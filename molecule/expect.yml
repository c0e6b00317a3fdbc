---
- name: Compare what each command prints with what it should
  ansible.builtin.command:
    argv: [bash, -o, pipefail, -ec, "{{ item.run }}"]
    expand_argument_vars: false
  delegate_to: "{{ item.from | default(inventory_hostname) }}"
  register: printed
  changed_when: false
  failed_when: printed.rc != 0 or printed.stdout.split() != item.prints.split()
  loop: "{{ expectations }}"
  loop_control:
    label: "{{ item.name }}"
