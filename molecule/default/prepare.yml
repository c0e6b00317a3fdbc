---
- name: Stand in for what a container lacks
  hosts: nodes
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Log in
      ansible.builtin.include_tasks: "{{ examples }}/login.yml"

    # /shared is a directory of the host. Port 8080 is the network example's opening, and 8081 is not.
    - name: Listen where an NFS server would, and on two more ports
      ansible.builtin.command: >-
        systemd-run --socket-property=ListenStream=2049 --socket-property=ListenStream=8080
        --socket-property=ListenStream=8081 sleep infinity
      changed_when: true
