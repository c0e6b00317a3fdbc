---
argument_specs:
  main:
    short_description: Put the nodes' switch ports into their cluster's VLAN and InfiniBand partition, or park them
    options:
      isolation_state:
        type: str
        choices: [attached, detached]
        default: attached
        description: With attached, the ports that onboarding found join cluster_vlan_id and cluster_pkey, and are
          recorded. With detached, the recorded ones are parked.
      isolation_switches:
        type: dict
        default: {}
        description: The switches and subnet managers by name, each as the module switch_ports takes it. Without any,
          nothing is attached.
      isolation_networks:
        type: dict
        description: The site's networks, as the module switch_ports takes them. Without it, Ethernet is not isolated.
      isolation_ports:
        type: list
        elements: dict
        description: The host's ports, in place of the recorded ones. Each has its switch, and the keys of a port of
          the module switch_ports.
      isolation_other_ports:
        type: dict
        description: By the name of an OpenSM, all members of its partitions besides these hosts' ports. Its file is then
          written anew, whatever it holds. Without it, the members in the file are kept.
      isolation_requires_links:
        type: bool
        default: true
        description: Fail a host if the subnet manager does not see one of its rails.
