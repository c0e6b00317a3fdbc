---
awx_job_templates:
  - name: DC Suite - Check for problems
    description: List all that is broken. The job fails if anything is, so that a schedule can notify you.
    playbook: awx/check_for_problems.yml
    questions:
      - variable: problem_kind
        question_name: Kind
        question_description: Such as node_quarantined. Blank for all.
        type: text
        required: false

  - name: DC Suite - Replace a faulty node
    description: Swap a spare in for a faulty node of a tenant's cluster, and note the ticket in its history.
    playbook: awx/replace_faulty_node.yml
    questions:
      - {variable: machine, question_name: Machine, type: text, required: true, min: 1, max: 63}
      - {variable: ticket, question_name: Ticket, type: text, required: false}
      - variable: erase_disks
        question_name: Erase the node's own disks
        type: multiplechoice
        choices: ["no", "yes"]
        default: "no"
        required: true

  - name: DC Suite - Gather a support bundle
    description: Return what a vendor needs to know of a machine, as the job's artifact.
    playbook: awx/gather_support_bundle.yml
    questions:
      - {variable: machine, question_name: Machine, type: text, required: true, min: 1, max: 63}
