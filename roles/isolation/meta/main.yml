---
galaxy_info:
  standalone: false
  description: Put the nodes' switch ports into their cluster's VLAN and InfiniBand partition, or park them
