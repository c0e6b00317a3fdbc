---
- name: Apply a template
  hosts: localhost
  gather_facts: false
  vars_files: [vars/answers.yml]
  vars:
    __more_names: [template_hosts]
  tasks:
    - name: Check the answers
      ansible.builtin.import_tasks: tasks/check_answers.yml

    - name: Find the cluster
      ansible.builtin.import_tasks: tasks/find_cluster.yml

    - name: Apply the template, and keep its secrets out of the job's output
      block:
        - name: Apply the template
          dcsuite.metal.stack:
            cluster: "{{ __cluster.id }}"
            name: "{{ __text.template }}"
            inputs: "{{ __plain | combine(__secret) }}"
            nodes: "{{ __text.template_hosts | replace(',', ' ') | split or omit }}"
            update_secrets: always
          vars:
            __plain: "{{ template_inputs | default('', true) | from_yaml or {} }}"
            __secret: "{{ template_secret_inputs | default('', true) | from_yaml or {} }}"
          no_log: true
          register: __done
      rescue:
        # Only the module returns operation_ids. Any other error is the parser's, which quotes what it read.
        - name: Say why it failed
          ansible.builtin.fail:
            msg: >-
              {{ __done.msg if 'operation_ids' in __done
                 else 'The inputs and the secret inputs must each be a mapping in YAML or JSON.' }}

    - name: Return the ids
      ansible.builtin.import_tasks: tasks/return_cluster.yml
