---
awx_job_templates:
  - name: DC Suite - Plan maintenance
    description: Plan a maintenance window. One of the same name that has not ended is moved, extended or changed.
    playbook: awx/plan_maintenance.yml
    questions:
      - {variable: window_name, question_name: Name, type: text, required: true, min: 1, max: 200}
      - variable: machines
        question_name: Machines
        question_description: Names and ranges with commas between, such as gpu-[001-040],cpu-7. Or give a rack.
        type: text
        required: false
      - {variable: rack, question_name: Rack, type: text, required: false}
      - variable: starts_at
        question_name: Start
        question_description: Such as 2027-03-01T08:00+01:00. Without an offset it is in UTC. Blank for now.
        type: text
        required: false
      - {variable: ends_at, question_name: End, type: text, required: true, min: 1, max: 40}
      - {variable: tenant_message, question_name: Message for tenants, type: text, required: false, max: 400}
      - variable: node_action
        question_name: Clusters' nodes
        question_description: At the start they are drained, or swapped for spares and erased.
        type: multiplechoice
        choices: [drain, swap]
        default: drain
        required: true
      - variable: running_jobs
        question_name: Jobs that still run at the start
        type: multiplechoice
        choices: [requeue, wait]
        default: requeue
        required: true
      - variable: firmware
        question_name: Firmware of the drained nodes
        question_description: With update, they are brought to their baseline.
        type: multiplechoice
        choices: [keep, update]
        default: keep
        required: true

  - name: DC Suite - End maintenance
    description: End a maintenance window, which powers its machines on, or cancel one that has not started.
    playbook: awx/end_maintenance.yml
    questions:
      - {variable: window_name, question_name: Name, type: text, required: true, min: 1, max: 200}
