---
awx_job_templates:
  - name: DC Suite - Set up a webhook
    description: Have events sent to a URL, to chat or by mail. One of the same name is changed.
    playbook: awx/set_up_webhook.yml
    questions:
      - {variable: webhook_name, question_name: Name, type: text, required: true, min: 1, max: 40}
      - variable: tenant
        question_name: Tenant
        question_description: Blank for the whole installation.
        type: text
        required: false
      - variable: webhook_url
        question_name: URL
        question_description: With http or https it gets signed requests. Any other is Apprise's.
        type: password
        required: true
        min: 1
        max: 2000
      - variable: webhook_secret
        question_name: Secret
        question_description: For signed requests, whsec_ and the base64 of 24 to 64 random bytes.
        type: password
        required: false
      - variable: event_kinds
        question_name: Kinds of events
        question_description: With commas between, such as machine.*, node.faulty. Blank for all.
        type: text
        required: false
