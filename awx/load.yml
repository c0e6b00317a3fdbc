---
# docs/awx.md lists the variables. It uses AWX's API directly, so it needs no other collection.
- name: Load DC Suite into AWX
  hosts: localhost
  gather_facts: false
  vars_files: [vars/objects.yml]
  vars:
    ansible_pipelining: true # so that no secret is written to a temporary file
    awx_job_templates: >-
      {{ query('ansible.builtin.file', *query('ansible.builtin.fileglob', playbook_dir ~ '/vars/templates/*.yml') | sort)
         | map('from_yaml') | map(attribute='awx_job_templates') | flatten(1) }}
    __host: "{{ lookup('ansible.builtin.env', 'CONTROLLER_HOST') | trim | trim('/') }}"
    __api: "{{ awx_api_path | default('/api/v2', true) }}"
    __headers:
      Authorization: "Bearer {{ lookup('ansible.builtin.env', 'CONTROLLER_OAUTH_TOKEN') | trim }}"
    __validate_certs: "{{ lookup('ansible.builtin.env', 'CONTROLLER_VERIFY_SSL') | default(true, true) | bool }}"
    # What AWX has at a task's __path.
    __read: >-
      {{ lookup('ansible.builtin.url', __host ~ __path, headers=__headers, validate_certs=__validate_certs,
                follow_redirects='none', use_netrc=false, split_lines=false, timeout=60) | from_json }}
    __ca_path: "{{ lookup('ansible.builtin.env', 'DCS_CA_PATH') }}"
    __credential_inputs:
      url: "{{ lookup('ansible.builtin.env', 'DCS_URL') }}"
      token: "{{ lookup('ansible.builtin.env', 'DCS_TOKEN') }}"
      ca_certificate: "{{ lookup('ansible.builtin.file', __ca_path) if __ca_path else '' }}"
      skip_tls_verification: "{{ not lookup('ansible.builtin.env', 'DCS_VALIDATE_CERTS') | default(true, true) | bool }}"
  module_defaults:
    ansible.builtin.uri:
      headers: "{{ __headers }}"
      validate_certs: "{{ __validate_certs }}"
      follow_redirects: none
      use_netrc: false
      body_format: json
  tasks:
    - name: Check the settings
      ansible.builtin.assert:
        that: not __missing
        fail_msg: "Set {{ __missing | join(', ') }}."
        quiet: true
      vars:
        __given:
          CONTROLLER_HOST, starting with https://: "{{ __host is match('https?://') }}"
          CONTROLLER_OAUTH_TOKEN: "{{ lookup('ansible.builtin.env', 'CONTROLLER_OAUTH_TOKEN') }}"
          DCS_URL: "{{ __credential_inputs.url }}"
          DCS_TOKEN: "{{ __credential_inputs.token }}"
          awx_image: "{{ awx_image | default('') }}"
          awx_scm_url: "{{ awx_scm_url | default('') }}"
        __missing: "{{ __given | dict2items | rejectattr('value') | map(attribute='key') }}"

    - name: Find the organization
      ansible.builtin.set_fact:
        ids:
          organization: "{{ __read.results[0].id | default(undef('AWX has no organization called ' ~ __name)) }}"
      vars:
        __name: "{{ awx_organization | default('Default', true) }}"
        __path: "{{ __api }}/organizations/?{{ {'name': __name} | urlencode }}"

    - name: Load everything
      block:
        - name: Load the credential, the project and the inventories
          ansible.builtin.include_tasks: tasks/load_object.yml
          loop: "{{ awx_objects.keys() | list }}"
          loop_control: {loop_var: __key}
          vars:
            __wanted: "{{ awx_objects[__key] }}"

        - name: Sync the project, since AWX takes only playbooks that it has seen
          ansible.builtin.import_tasks: tasks/sync_project.yml

        - name: Load the job templates
          ansible.builtin.include_tasks: tasks/load_job_template.yml
          loop: "{{ awx_job_templates }}"
          loop_control: {loop_var: __template, label: "{{ __template.name }}"}
      rescue:
        - name: Say what AWX said, without the request's secrets
          ansible.builtin.fail:
            msg: "{{ ansible_failed_result.msg }} {{ ansible_failed_result.json | default('') }}"
