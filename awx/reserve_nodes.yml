---
- name: Reserve nodes
  hosts: localhost
  gather_facts: false
  vars_files: [vars/answers.yml]
  vars:
    __more_names: [reservation_name, starts_at, ends_at]
  tasks:
    - name: Check the answers
      ansible.builtin.import_tasks: tasks/check_answers.yml

    - name: Make or change the reservation
      dcsuite.metal.reservation:
        name: "{{ __text.reservation_name }}"
        tenant: "{{ __text.tenant }}"
        profile: "{{ __text.profile }}"
        node_count: "{{ node_count }}"
        starts_at: "{{ __text.starts_at }}"
        ends_at: "{{ __text.ends_at }}"
      register: __done

    # The module leaves one alone whose time is over, which a person who launches this cannot have meant.
    - name: Check that there is a reservation
      ansible.builtin.assert:
        that: __done.reservation is not none
        fail_msg: The end has passed already.
        quiet: true

    - name: Return the id
      ansible.builtin.set_stats:
        aggregate: false
        data:
          dcs_reservation_id: "{{ __done.reservation.id }}"
