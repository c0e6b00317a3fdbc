---
- name: Extend a cluster
  hosts: localhost
  gather_facts: false
  vars_files: [vars/answers.yml]
  vars:
    __more_names: [ends_at]
  tasks:
    - name: Check the answers
      ansible.builtin.import_tasks: tasks/check_answers.yml

    - name: Find the cluster
      ansible.builtin.import_tasks: tasks/find_cluster.yml

    - name: Give the cluster its end
      dcsuite.metal.cluster:
        name: "{{ __cluster.id }}"
        ends_at: "{{ __text.ends_at }}"
      register: __done

    - name: Return the ids
      ansible.builtin.import_tasks: tasks/return_cluster.yml
