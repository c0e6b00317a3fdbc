---
# For all scenarios. The containers live in a network namespace that Molecule must already be in when it starts,
# so `./run test --lab molecule` makes them, and not a create step.
driver:
  name: default
  options: {managed: false}
ansible:
  executor:
    backend: ansible-playbook
    args:
      ansible_playbook: ["--inventory=${MOLECULE_SCENARIO_DIRECTORY}/../inventory/"]
prerun: false # which would install a copy of the collection that hides the checkout
