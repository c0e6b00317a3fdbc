---
scenario:
  test_sequence: [prepare, converge, idempotence, verify]
ansible:
  executor:
    args:
      ansible_playbook: ["--inventory=${DCS_MOLECULE_DIR}/hosts.json"]
