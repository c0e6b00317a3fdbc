---
awx_job_templates:
  - name: DC Suite - Rotate BMC passwords
    description: Give each BMC a generated password of its own. Take a new backup afterwards.
    playbook: awx/rotate_bmc_passwords.yml
    questions:
      - &machines
        variable: machines
        question_name: Machines
        question_description: Names and ranges, such as gpu-[001-040]. Rack and profile narrow them, or stand alone.
        type: text
        required: false
      - &rack {variable: rack, question_name: Rack, type: text, required: false}
      - &profile {variable: profile, question_name: Profile, type: text, required: false}
      - &skipping
        variable: skip_refused
        question_name: Go on without the machines that are refused
        type: multiplechoice
        choices: ["no", "yes"]
        default: "no"
        required: false

  - name: DC Suite - Close hosts' ways into their BMCs
    description: Keep root on a host away from its BMC, as far as each vendor allows, or undo that.
    playbook: awx/set_host_access.yml
    questions:
      - *machines
      - *rack
      - *profile
      - variable: host_access
        question_name: The ways are to be
        type: multiplechoice
        choices: [closed, open]
        default: closed
        required: true
      - *skipping
