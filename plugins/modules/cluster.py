#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: cluster
short_description: Create, resize, power or delete a cluster
description:
  - Makes a cluster match the options. A C(FAILED) cluster is retried, and an operation under way is waited for.
  - A cluster is never recreated. Its profiles, node groups, failure policy, O(min_nodes), storage, O(logins) and
    scheduler are fixed, and another value is refused. So is another image version, without O(allow_reimage).
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api, dcsuite.metal.api.waiting]
options:
  name:
    description: Its name, or the id of one that exists.
    type: str
    required: true
  tenant:
    description:
      - By name, by id, or as C(ORGANIZATION/NAME). Without it, the name is looked for in all your tenants, and a new
        cluster goes to your only one.
    type: str
  state:
    description: V(absent) deletes it and erases its nodes.
    type: str
    choices: [present, absent]
    default: present
  profile:
    description: With O(node_count), the shorthand for one node group.
    type: str
  node_count:
    description: The size of its only node group.
    type: int
  image_version:
    description: By default the C(STABLE) one. A retry can change it, and so can O(allow_reimage).
    type: str
  node_groups:
    description: Instead of the shorthand. A group that is not listed is left as it is.
    type: list
    elements: dict
    suboptions:
      name:
        description: By default the profile's.
        type: str
      profile:
        description: Required for a new cluster.
        type: str
      node_count:
        description: Required for a new cluster.
        type: int
      image_version:
        description: By default the C(STABLE) one.
        type: str
  allow_shrink:
    description: Allow fewer nodes than it has. Those that leave are erased.
    type: bool
    default: false
  allow_reimage:
    description: Allow another image version than it has, which is then rolled through its nodes as their jobs end.
    type: bool
    default: false
  nodes_at_once:
    description: How many nodes get another image at a time; 2 if not given.
    type: int
  drain:
    description: With I(power=rebooted), let running jobs end first. By default they end at once.
    type: bool
  drain_timeout_seconds:
    description:
      How long jobs may go on running on nodes that leave or are drained; 900 if not given. For another
      image there is no limit unless it is given.
    type: int
  power:
    description: V(rebooted) reboots at every run. A stopped cluster keeps its nodes and disks.
    type: str
    choices: [started, stopped, rebooted]
  failure_policy:
    description: What a failed node does to a new cluster; V(fail_fast) if not given.
    type: str
    choices: [fail_fast, best_effort]
  min_nodes:
    description: The fewest nodes with which V(best_effort) still forms it.
    type: int
  shared_storage_quota_gib:
    description: The size of C(/shared).
    type: int
  storage:
    description: Where C(/shared), the homes and Slurm's state are. By default on volumes, if the site has a backend.
    type: str
    choices: [volumes, head_node]
  shared_volume:
    description: A file volume that exists, for C(/shared) and the homes. It counts only at creation.
    type: str
  volumes_at_delete:
    description: What V(absent) does to the volumes that were made for it; V(recoverable) if not given.
    type: str
    choices: [recoverable, keep, erase]
  logins:
    description: Give each person an account of their own. By default there is only the shared user.
    type: bool
  init_script:
    description: Runs as root on every node. It cannot be read back, so it counts only at creation and at a retry.
    type: str
  ssh_keys:
    description: All the public keys that may log in. A new cluster gets your saved keys by default.
    type: list
    elements: str
  deletion_protection:
    description: While true, deleting and shrinking are refused. The same task can set it to false and do either.
    type: bool
  ends_at:
    description:
      - It is deleted then, after warnings. A date, a time in ISO 8601 (UTC by default), or V(never) to remove the end.
      - A cluster cannot have both an end and O(deletion_protection).
    type: str
  capacity_wait_seconds:
    description:
      If there are too few nodes, a create or a retry waits in line so long instead of failing. Make O(timeout_seconds)
      longer than this.
    type: int
  auto_repair:
    description: Replace a faulty node without asking.
    type: bool
  scheduler:
    description: The template that it starts with, or V(none); V(slurm) if not given.
    type: str
  scheduler_inputs:
    description: That template's inputs. Secret ones count only at creation.
    type: dict
"""

EXAMPLES = r"""
- name: Create a cluster
  dcsuite.metal.cluster:
    name: training-1
    tenant: research
    profile: gpu-l40s
    node_count: 2
    shared_storage_quota_gib: 512
  register: created

- name: Shrink it
  dcsuite.metal.cluster:
    name: "{{ created.cluster.id }}"
    node_count: 1
    allow_shrink: true

- name: Delete it
  dcsuite.metal.cluster:
    name: training-1
    state: absent
"""

RETURN = r"""
cluster:
  description: The cluster as the API shows it. Its C(head) says where to log in. Null if there is none.
  returned: always, once it could be read
  type: dict
operation_ids:
  description: The operations that were started, or found under way.
  returned: always, once it could be read
  type: list
  elements: str
"""
