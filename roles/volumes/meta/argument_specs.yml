---
argument_specs:
  main:
    short_description: Attach volumes to a node, and detach all others
    options:
      volumes_attached:
        type: list
        elements: dict
        default: []
        description: The node's volumes with their paths and keys, as the control plane lists them.
