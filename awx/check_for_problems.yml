---
- name: Check for problems
  hosts: localhost
  gather_facts: false
  vars_files: [vars/answers.yml]
  vars:
    __more_names: [problem_kind]
  tasks:
    - name: List the problems
      dcsuite.metal.problem_info:
        kind: "{{ __text.problem_kind or omit }}"
      register: __found

    - name: Return their number
      ansible.builtin.set_stats:
        aggregate: false
        data:
          dcs_problem_count: "{{ __found.problems | length }}"

    - name: Fail for each problem
      ansible.builtin.fail:
        msg: "{{ item.what }} {{ item.advice }} {{ item.command or '' }}"
      loop: "{{ __found.problems }}"
      loop_control:
        label: "{{ item.subject_name }}"
