---
awx_job_templates:
  - name: DC Suite - Reserve nodes
    description: Promise nodes of a profile to a tenant for a time. A reservation of the same name is changed.
    playbook: awx/reserve_nodes.yml
    questions:
      - {variable: reservation_name, question_name: Name, type: text, required: true, min: 1, max: 200}
      - {variable: tenant, question_name: Tenant, type: text, required: true, min: 1}
      - {variable: profile, question_name: Profile, type: text, required: true, min: 1}
      - {variable: node_count, question_name: Nodes, type: integer, required: true, min: 1, max: 10000}
      - variable: starts_at
        question_name: Start
        question_description: A date, or a time such as 2027-03-01T08:00Z. Blank for now.
        type: text
        required: false
      - {variable: ends_at, question_name: End, type: text, required: true, min: 1}

  - name: DC Suite - Extend a cluster
    description: Give a cluster an end, or move or remove it.
    playbook: awx/extend_cluster.yml
    questions:
      - variable: cluster
        question_name: Cluster
        question_description: Its name or id. In a workflow, blank for the cluster of the job before.
        type: text
        required: false
      - variable: tenant
        question_name: Tenant
        question_description: Needed if the token has several.
        type: text
        required: false
      - variable: ends_at
        question_name: End
        question_description: A date, a time such as 2027-03-01T08:00Z, or never. The cluster is deleted then.
        type: text
        required: true
        min: 1
