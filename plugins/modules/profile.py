#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: profile
short_description: Add, change or remove a profile
description:
  - A profile is a class of machine. Its image, interconnect, fabric and checks can change; the rest cannot.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api]
options:
  name:
    description: Its name.
    type: str
    required: true
  state:
    description: Only a profile that nothing refers to can be removed.
    type: str
    choices: [present, absent]
    default: present
  image:
    description: The name of the image that its nodes get. Required for a new profile.
    type: str
  driver:
    description: Who manages its machines; by default C(native). It cannot change while the profile has machines.
    type: str
    choices: [native, ironic]
  resource_class:
    description: With the driver C(ironic), the resource class of its nodes there; by default the profile's name.
    type: str
  require_full_erase:
    description: Whether Ironic's cleaning after a cluster counts only with the step C(erase_devices). By default yes.
    type: bool
  gpu_model:
    description: The model of its GPUs.
    type: str
  gpu_count:
    description: How many GPUs each machine has.
    type: int
  memory_gib:
    description: How much memory each machine has.
    type: int
  root_size_gib:
    description: The size of a node's root filesystem.
    type: int
  allocation_unit:
    description: How many machines are only ever given out together.
    type: int
  local_scratch:
    description: Make C(/scratch) of each node's spare disks.
    type: bool
  staging:
    description: Whether an erase ends by writing the STABLE image, so that a create needs one boot. By default it does.
    type: bool
  warm_spares:
    description: How many idle nodes are kept booted and checked, for repairs. By default none.
    type: int
  firmware_erase:
    description: Whether only an erase by the disk's firmware counts. By default a discard or an overwrite does too.
    type: bool
  interconnect:
    description: The network between nodes.
    type: str
    choices: [ethernet, infiniband, roce]
  fabric:
    description: Its rails and its bond. It is replaced whole, and an empty one removes it.
    type: dict
    suboptions:
      rails:
        description: The RDMA adapters that jobs use, in the same order on every machine.
        type: list
        elements: dict
        suboptions:
          pci_address:
            description: Where the adapter is. Without it, each machine needs rail_guids.
            type: str
          network:
            description: The IPv4 network of this rail's addresses. RoCE needs it; with InfiniBand it turns IPoIB on.
            type: str
      addressing:
        description: Whether a rail's address follows from the cluster address, as by default, or is its machine's.
        type: str
        choices: [cluster, machine]
      mtu:
        description: The MTU of the rails' links.
        type: int
      traffic_class:
        description: The traffic class of RoCE packets.
        type: int
      bond_pci_addresses:
        description: The NICs that form the front end's LACP bond. The provisioning NIC is one of them.
        type: list
        elements: str
  required_checks:
    description: The checks that a node must pass; by default all.
    type: list
    elements: str
  expected:
    description: What the checks compare with. It is replaced whole.
    type: dict
    suboptions:
      nvlinks:
        description: Active NVLinks of each GPU.
        type: int
      dcgm_level:
        description: The level of the DCGM diagnostic.
        type: int
      infiniband_ports:
        description: Active InfiniBand ports.
        type: int
      infiniband_gbit_per_second:
        description: The InfiniBand rate.
        type: float
      roce_gbit_per_second:
        description: The rate of each RoCE rail.
        type: float
      ethernet_gbit_per_second:
        description: The Ethernet rate between two nodes.
        type: float
      nccl_node_gbyte_per_second:
        description: NCCL's bandwidth within a node.
        type: float
      nccl_pair_gbyte_per_second:
        description: NCCL's bandwidth between two nodes.
        type: float
  custom_checks:
    description: All your own checks.
    type: list
    elements: dict
    suboptions:
      name:
        description: Its name.
        type: str
        required: true
      script:
        description: Runs on the node, and passes if it exits with 0.
        type: str
        required: true
      level:
        description: The lightest level of checking at which it runs.
        type: str
        choices: [passive, quick, full]
        default: quick
      timeout_seconds:
        description: How long it may take.
        type: int
        default: 300
      on_failure:
        description: The verdict if it fails.
        type: str
        choices: [hardware_fault, image_fault]
        default: hardware_fault
"""

EXAMPLES = r"""
- name: Describe a class of machine
  dcsuite.metal.profile:
    name: gpu-h100
    image: gpu
    gpu_model: H100
    gpu_count: 8
    interconnect: infiniband
    expected: {infiniband_ports: 8, infiniband_gbit_per_second: 400}

- name: Use the nodes of one of Ironic's resource classes
  dcsuite.metal.profile:
    name: gpu-a100
    image: gpu
    gpu_count: 4
    driver: ironic
    resource_class: baremetal-a100
"""

RETURN = r"""
profile:
  description: The profile as the API shows it. Null if there is none.
  returned: always, once it could be read
  type: dict
"""
