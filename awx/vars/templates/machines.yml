---
awx_job_templates:
  - name: DC Suite - Command many machines
    description: Onboard, sanitize, quarantine or power the chosen machines.
    playbook: awx/command_machines.yml
    questions:
      - variable: machine_command
        question_name: Command
        type: multiplechoice
        required: true
        choices:
          [onboard, sanitize, retest, accept_drift, quarantine, start_maintenance, end_maintenance, start, stop, reboot]
      - variable: machines
        question_name: Machines
        question_description: Names and ranges, such as gpu-[001-040]. The next four narrow them, or stand alone.
        type: text
        required: false
      - {variable: rack, question_name: Rack, type: text, required: false}
      - {variable: profile, question_name: Profile, type: text, required: false}
      - {variable: machine_state, question_name: State, type: text, required: false}
      - variable: labels
        question_name: Labels
        question_description: Each as KEY=VALUE or KEY, with commas between them.
        type: text
        required: false
      - {variable: reason, question_name: Reason for a quarantine, type: text, required: false}
      - &no_or_yes
        variable: skip_refused
        question_name: Go on without the machines that are refused
        type: multiplechoice
        required: true
        choices: ["no", "yes"]
        default: "no"
      - {<<: *no_or_yes, variable: erase_disks, question_name: Erase all their disks}

  - name: DC Suite - Record a board or disk swap
    description: Once the part is in, record it, erase the machine and burn it in.
    playbook: awx/swap_part.yml
    questions:
      - {variable: machine, question_name: Machine, type: text, required: true}
      - {variable: part, question_name: What was swapped, type: multiplechoice, choices: [board, disk], required: true}
      - {variable: ticket, question_name: Ticket, type: text, required: true}
      - variable: old_disks
        question_name: Disks that were taken out
        question_description: Their serials, with commas between them. A disk swap is by default of any one.
        type: text
        required: false
      - {variable: bmc_username, question_name: The new BMC's user, type: text, required: false}
      - {variable: bmc_password, question_name: The new BMC's password, type: password, required: false}
      - {variable: bmc_fingerprint, question_name: Its certificate's SHA-256 fingerprint, type: text, required: false}
      - variable: mac
        question_name: The new provisioning MAC
        question_description: Only if the BMC does not tell.
        type: text
        required: false
      - {<<: *no_or_yes, variable: erase_disks, question_name: Erase all its disks}
