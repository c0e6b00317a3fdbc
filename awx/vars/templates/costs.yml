---
awx_job_templates:
  - name: DC Suite - Close a month
    description: Make a month's costs final. It cannot be undone.
    playbook: awx/close_month.yml
    questions:
      - variable: month
        question_name: Month
        question_description: Such as 2027-01.
        type: text
        required: true
        min: 7
      - variable: allow_unpriced
        question_name: Also if hours lack a rate
        type: multiplechoice
        required: false
        choices: ["no", "yes"]
        default: "no"

  - name: DC Suite - Suspend or archive
    description: Suspend, archive or resume an organization, or one of its tenants.
    playbook: awx/set_tenancy_state.yml
    questions:
      - {variable: organization, question_name: Organization, type: text, required: true, min: 1}
      - variable: tenant
        question_name: Tenant
        question_description: Blank for the whole organization.
        type: text
        required: false
      - variable: tenancy_state
        question_name: Make it
        type: multiplechoice
        required: true
        choices: [suspended, archived, active]
      - variable: reason
        question_name: Reason
        question_description: Its people are told it.
        type: text
        required: false
        max: 200
