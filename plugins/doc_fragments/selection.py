# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The options with which a module chooses many machines."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  machines:
    description: Names, ids, and ranges such as C(gpu-[001-040]). An unknown one fails the task.
    type: list
    elements: str
  rack:
    description: Only the machines in this rack.
    type: str
  machine_state:
    description: Only those in this state, a machine's such as V(ERROR) or a node's such as V(QUARANTINE).
    type: str
  profile:
    description: Only those of this profile.
    type: str
  labels:
    description: Only those with each of these labels, as C(KEY=VALUE), or as C(KEY) for any value.
    type: list
    elements: str
notes:
  - A machine is chosen if all of O(machines), O(rack), O(machine_state), O(profile) and O(labels) that are given hold
    for it. Giving none of them is refused.
"""

    SKIPPING = r"""
options:
  skip_refused:
    description:
      - Go on with the other machines if some cannot take it, and only warn of those.
      - Without it, one machine's refusal fails the task before anything changes.
    type: bool
    default: false
"""
