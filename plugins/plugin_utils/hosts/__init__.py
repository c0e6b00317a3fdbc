"""Tasks that work on one host, or on all hosts of the play in one process.

Ansible forks a process for each task of each host, and that costs more than most of our work. So a role or a playbook
is one or two tasks, and the steps are Python functions that take a `Host`.

An ordinary task gets its own host only, and behaves as any other task does: conditions, strategies and the recap are
Ansible's. With `run_once` it gets every host of the play, and gives each a thread. The playbooks set that when
`dcs_one_process` is true, as it is under the control plane. The same functions run either way.

What must stay true: a host's failure never stops another host's thread; what a node returns is data; and nothing in
this package imports more than Ansible does, because a template's copy of a role runs it on a bare head node.
"""
