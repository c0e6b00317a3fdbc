---
- name: Set up a webhook
  hosts: localhost
  gather_facts: false
  vars_files: [vars/answers.yml]
  vars:
    __more_names: [webhook_name, webhook_url, webhook_secret, event_kinds]
  tasks:
    - name: Check the answers
      ansible.builtin.import_tasks: tasks/check_answers.yml

    - name: Add or change the webhook
      dcsuite.metal.webhook:
        name: "{{ __text.webhook_name }}"
        tenant: "{{ __text.tenant or omit }}"
        installation: "{{ omit if __text.tenant else true }}"
        receiver_url: "{{ __text.webhook_url }}"
        secret: "{{ __text.webhook_secret or omit }}"
        kinds: "{{ __text.event_kinds | replace(',', ' ') | split }}"
        update_secrets: always
      register: __done

    - name: Return its id
      ansible.builtin.set_stats:
        data:
          dcs_webhook_id: "{{ __done.webhook.id | default(none) }}"
