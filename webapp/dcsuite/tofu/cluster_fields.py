"""The attributes of dcsuite_cluster."""

from ansible_collections.dcsuite.metal.plugins.plugin_utils.moments import read_moment

from .attributes import (
    ALLOW_REPLACE,
    FLAG,
    ID,
    NUMBER,
    STATE,
    TENANT,
    TEXT,
    TEXT_LIST,
    TEXT_MAP,
    TEXT_SET,
    ObjectsByName,
    chosen,
    for_destroy,
    one_of,
    opt_in,
    optional,
    required,
    shown,
)
from .ssh_key import on_one_line

_PROFILE = "A profile's name or id."
_NODE_COUNT = "A change resizes the cluster. A lower one needs allow_shrink."
_IMAGE_VERSION = "By default the one that is STABLE at the create. A change needs allow_reimage."
_GROUP = (
    required("profile", TEXT, _PROFILE),
    required("node_count", NUMBER, _NODE_COUNT),
    chosen("image_version", TEXT, _IMAGE_VERSION),
)
OF_THE_HEAD = (
    shown("head_hostname", TEXT, "The head node's host name."),
    shown("ssh_host", TEXT, "Where the head node's SSH is reached."),
    shown("ssh_port", NUMBER, "The port of the head node's SSH."),
    shown("host_public_key", TEXT, "The head node's SSH host key."),
)
FIELDS = (
    ID,
    required("name", TEXT, "No other cluster of the tenant may have it, unless allow_same_name is set."),
    *TENANT,
    chosen("profile", TEXT, _PROFILE, is_fixed=True),
    chosen("node_count", NUMBER, _NODE_COUNT),
    chosen("image_version", TEXT, _IMAGE_VERSION),
    chosen("node_groups", ObjectsByName(_GROUP), "By name, in place of profile, node_count and image_version."),
    chosen("failure_policy", TEXT, "fail_fast or best_effort.", is_fixed=True),
    chosen("min_nodes", NUMBER, "The fewest with which best_effort forms the cluster.", is_fixed=True),
    chosen("storage", TEXT, "Where /shared is: volumes or head_node.", is_fixed=True),
    chosen("shared_storage_quota_gib", NUMBER, "The size of /shared. On volumes, it can grow."),
    chosen("shared_volume_id", TEXT, "A file volume for /shared. By default one is made.", is_fixed=True),
    chosen("init_script", TEXT, "Runs as root on every new node.", is_fixed=True, sensitive=True),
    chosen("scheduler", TEXT, "A template, or none. By default slurm.", is_fixed=True),
    chosen("scheduler_inputs", TEXT_MAP, "The scheduler's inputs. Write a list with jsonencode."),
    chosen("logins", FLAG, "Give each person an account of their own.", is_fixed=True),
    chosen(
        "ssh_keys",
        TEXT_SET,
        "The keys that may log in. By default those that you have saved at the create.",
        meaning=lambda name, keys: {on_one_line(name, key) for key in keys},
    ),
    chosen("auto_repair", FLAG, "Replace faulty nodes automatically."),
    chosen("deletion_protection", FLAG, "While it is true, the cluster is neither destroyed nor shrunk."),
    optional("ends_at", TEXT, "When the control plane deletes it, in ISO 8601.", meaning=read_moment),
    optional("capacity_wait_seconds", NUMBER, "How long the create waits in line for nodes."),
    optional("drain_timeout_seconds", NUMBER, "How long a shrink or a re-imaging waits for jobs."),
    for_destroy(
        "volumes_at_delete",
        TEXT,
        "recoverable",
        "What a destroy does to the volumes that were made for it: recoverable, keep or erase.",
        meaning=one_of("recoverable", "keep", "erase"),
    ),
    opt_in("allow_shrink", "Let a lower node_count erase nodes."),
    opt_in("allow_reimage", "Let another image_version write the boot disks anew."),
    opt_in("allow_same_name", "Create it even if the tenant has a cluster of this name."),
    ALLOW_REPLACE,
    STATE,
    shown("reason", TEXT, "Why it is FAILED or READY_DEGRADED."),
    shown("was_retried", FLAG, "Its create failed, and someone has retried it. Only a change in place clears this."),
    shown("effective_ends_at", TEXT, "When it ends, which its reservation may make sooner than ends_at."),
    shown("hostnames", TEXT_LIST, "Of its nodes, the head node first."),
    shown("ssh_user", TEXT, "The shared user."),
    *OF_THE_HEAD,
)
