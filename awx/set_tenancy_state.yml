---
- name: Suspend, archive or resume an organization or a tenant
  hosts: localhost
  gather_facts: false
  vars_files: [vars/answers.yml]
  vars:
    __more_names: [organization, reason]
  tasks:
    - name: Check the answers
      ansible.builtin.import_tasks: tasks/check_answers.yml

    - name: List the organizations
      dcsuite.metal.organization_info:
        name: "{{ __text.organization }}"
        with_archived: true
      register: __organizations

    - name: List the tenants
      dcsuite.metal.tenant_info:
        name: "{{ __text.tenant or omit }}"
        organization: "{{ __text.organization }}"
        with_archived: true
      register: __tenants

    - name: Check that it exists, since a mistyped name must not make a new one
      ansible.builtin.assert:
        that: (__tenants.tenants if __text.tenant else __organizations.organizations) is truthy
        fail_msg: There is no such organization or tenant.
        quiet: true

    - name: Set the organization's state
      dcsuite.metal.organization:
        name: "{{ __text.organization }}"
        state: "{{ tenancy_state }}"
        reason: "{{ __text.reason or omit }}"
      when: __text.tenant is falsy

    - name: Set the tenant's state
      dcsuite.metal.tenant:
        name: "{{ __text.tenant }}"
        organization: "{{ __text.organization }}"
        state: "{{ tenancy_state }}"
        reason: "{{ __text.reason or omit }}"
      when: __text.tenant is truthy
