#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: firmware_baseline
short_description: Add, promote, roll out or remove a firmware baseline
description:
  - A firmware baseline names the firmware versions and BIOS settings that a profile wants.
  - Makes the version if it is missing, tries it on a canary and rolls it out, as far as O(state) asks.
  - A version never changes, so give changed content a new version.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api, dcsuite.metal.api.waiting]
options:
  profile:
    description: The profile's name.
    type: str
    required: true
  version:
    description: The version.
    type: str
    required: true
  state:
    description:
      - The least that it should reach, so V(draft) and V(canary) leave a C(STABLE) version alone. V(stable) for a
        version that was C(STABLE) before is the rollback. V(deprecated) and V(absent) make nothing.
    type: str
    choices: [draft, canary, stable, deprecated, absent]
    default: draft
  firmware:
    description: The components' versions, in the order in which they are flashed.
    type: list
    elements: dict
    suboptions:
      component:
        description: V(bios), V(bmc), or an id, a name or a pattern from the BMC's inventory.
        type: str
        required: true
      version:
        description: The version as the BMC shows it.
        type: str
        required: true
      url:
        description: From where the control plane fetches the file, unless it keeps it already.
        type: str
      sha256:
        description: The file's checksum. Without a file, the version is only compared.
        type: str
  bios_settings:
    description: Values by attribute. Null drops one that was captured or taken over.
    type: dict
  capture_from:
    description: A good machine of the profile, which gives all versions and settings that are not given.
    type: str
  based_on:
    description: An earlier version, whose content is taken over.
    type: str
  canary:
    description: The node that is updated and burned in first. By default the first available one.
    type: str
  nodes_at_once:
    description: How many nodes the rollout updates at a time; 4 by default.
    type: int
  resume:
    description: With V(stable), resume a rollout that has stopped. Without it, such a rollout fails the task.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Keep the profile's machines as a good one is, with one setting changed
  dcsuite.metal.firmware_baseline:
    profile: gpu-l40s
    version: "2027.1"
    capture_from: gpu-03
    bios_settings: {HyperThreading: Disabled}
"""

RETURN = r"""
firmware_baseline:
  description: The firmware baseline as the API shows it. Null if there is none.
  returned: always, once it could be read
  type: dict
operation_ids:
  description: The operations that were started, or found under way.
  returned: always, once it could be read
  type: list
  elements: str
"""
