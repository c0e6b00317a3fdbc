---
awx_job_templates:
  - name: DC Suite - Roll out a firmware baseline
    description: Add or capture a firmware baseline, try it on a canary, and roll it out. An earlier version rolls back.
    playbook: awx/roll_out_baseline.yml
    questions:
      - {variable: profile, question_name: Profile, type: text, required: true, min: 1}
      - {variable: baseline_version, question_name: Version, type: text, required: true, min: 1}
      - {variable: capture_from, question_name: A good machine to capture, type: text, required: false}
      - {variable: based_on, question_name: An earlier version to take over, type: text, required: false}
      - variable: firmware
        question_name: Firmware
        question_description: A list in YAML or JSON, each with component, version, url and sha256.
        type: textarea
        required: false
        max: 65536
      - variable: bios_settings
        question_name: BIOS settings
        question_description: Values by attribute, in YAML or JSON.
        type: textarea
        required: false
        max: 65536
      - {variable: canary, question_name: The canary, type: text, required: false}
      - {variable: nodes_at_once, question_name: Nodes at once, type: integer, required: false, min: 1, max: 256}
      - variable: baseline_state
        question_name: Promote it to
        type: multiplechoice
        required: true
        choices: [draft, canary, stable]
        default: canary
      - variable: resume
        question_name: Resume a rollout that has stopped
        type: multiplechoice
        required: true
        choices: ["no", "yes"]
        default: "no"
