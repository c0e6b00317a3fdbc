---
- name: Set up the cluster network, host names and firewall
  dcsuite.metal.node_phases:
    phases: [set_up_network]
