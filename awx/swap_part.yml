---
- name: Take a machine back after a board or disk swap
  hosts: localhost
  gather_facts: false
  vars_files: [vars/answers.yml]
  vars:
    __more_names: [ticket, old_disks]
  tasks:
    - name: Check the answers
      ansible.builtin.import_tasks: tasks/check_answers.yml

    - name: Record the swap, erase the machine and burn it in
      dcsuite.metal.machine_swap:
        name: "{{ __text.machine }}"
        part: "{{ part }}"
        ticket: "{{ __text.ticket }}"
        old_disks: "{{ __text.old_disks }}"
        bmc_username: "{{ __text.bmc_username }}"
        bmc_password: "{{ bmc_password | default('', true) | trim }}"
        bmc_fingerprint: "{{ __text.bmc_fingerprint }}"
        mac: "{{ __text.mac }}"
        erase_disks: "{{ erase_disks | default(false, true) | bool }}"
      register: __done

    - name: Return the operation, and the disks that left with data
      ansible.builtin.set_stats:
        aggregate: false
        data:
          dcs_operation_ids: "{{ __done.operation_ids }}"
          dcs_disks_not_erased: "{{ __done.operation.result.not_erased | default({}) | list }}"
