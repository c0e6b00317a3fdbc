---
__slurm_is_head: "{{ slurm_node_name == slurm_controller }}"
__slurm_is_basic: "{{ __slurm_cluster.preset == 'basic' }}"
__slurm_serves_accounting: "{{ __slurm_is_head and __slurm_cluster.has_accounting }}"
__slurm_inputs:
  preset: "{{ slurm_preset }}"
  settings: "{{ slurm_settings }}"
  partitions: "{{ slurm_partitions }}"
  limits: "{{ slurm_limits }}"

__slurm_common:
  files:
    - {path: /etc/munge/munge.key, content: "{{ slurm_munge_key }}", mode: "0400", owner: munge}
    - path: /etc/slurm/slurm.conf
      content: "{{ __slurm_conf }}{{ '' if __slurm_restarts_always else __slurm_cluster.spare_line }}"
    - {path: /etc/slurm/topology.conf, content: "{{ __slurm_topology }}"}
    - {path: /etc/slurm/gres.conf, content: "{{ lookup('dcsuite.metal.rendered', 'gres.conf.j2') }}"}
    - path: /etc/slurm/cgroup.conf
      content: "ConstrainCores=yes\nConstrainDevices=yes\n{{ '' if __slurm_is_basic else 'ConstrainRAMSpace=yes\n' }}"
    - {path: /etc/slurm/health-check, content: "{{ lookup('ansible.builtin.file', 'health-check.sh') }}\n", mode: "0755"}
    - {path: /etc/slurm/alarm-url, content: "{{ slurm_alarm_url }}", mode: "0600"}
    - {path: /etc/slurm/slurmd-start, content: "{{ lookup('ansible.builtin.file', 'slurmd-start.sh') }}\n", mode: "0755"}
    - {path: /etc/slurm/gpu-health, content: "{{ lookup('ansible.builtin.file', 'gpu-health.sh') }}\n", mode: "0755"}
    - path: /etc/systemd/system/slurmd.service.d/dcsuite.conf
      content: "{{ lookup('dcsuite.metal.rendered', 'slurmd.conf.j2') }}"
    - path: /etc/systemd/system/slurmctld.service.d/dcsuite.conf
      content: |
        [Unit]
        After=slurmdbd.service

        [Service]
        RuntimeDirectory=slurmctld
        Restart=on-failure
        RestartSec=5
  commands:
    # Each of these has a SysV script too, for which systemd would reload twice.
    - "{{ ['env', 'SYSTEMCTL_SKIP_SYSV=1', 'systemctl', 'enable'] + __slurm_daemons }}"
    # Running jobs outlive a restart of Slurm's daemons, and must find munge there all along.
    - [sh, -c, "[ /run/munge/munged.pid -nt /etc/munge/munge.key ] && systemctl start munge || systemctl restart munge"]

__slurm_around_jobs:
  files:
    - {path: /etc/slurm/prolog, content: "{{ lookup('ansible.builtin.file', 'prolog.sh') }}\n", mode: "0755"}
    - {path: /etc/slurm/epilog, content: "{{ lookup('ansible.builtin.file', 'epilog.sh') }}\n", mode: "0755"}
    - {path: /etc/slurm/task-prolog, content: "{{ lookup('ansible.builtin.file', 'task-prolog.sh') }}\n", mode: "0755"}
    - {path: /etc/tmpfiles.d/job-tmp.conf, content: "D! /var/lib/job-tmp 0755 root root\n"}
    - {path: /etc/security/limits.d/open-files.conf, content: "* soft nofile 131072\n"}
  commands: []

__slurm_completion_log:
  files:
    - {path: /usr/local/bin/sacct, content: "{{ lookup('ansible.builtin.file', 'sacct.sh') }}\n", mode: "0755"}
  commands: []

__slurm_accounting_client:
  files: []
  commands:
    - [rm, -f, /usr/local/bin/sacct]

__slurm_accounting_server:
  files:
    - path: /etc/systemd/system/slurm-database.service
      content: "{{ lookup('ansible.builtin.file', 'slurm-database.service') }}\n"
    - path: /etc/systemd/system/slurmdbd.service.d/dcsuite.conf
      content: |
        [Unit]
        Requires=slurm-database.service
        After=slurm-database.service

        [Service]
        Environment=MYSQL_UNIX_PORT=/run/slurm-database/socket
        RuntimeDirectory=slurmdbd
        Restart=on-failure
        RestartSec=5
    - path: /etc/slurm/slurmdbd.conf
      mode: "0600"
      owner: slurm
      content: |
        DbdHost={{ slurm_controller }}
        AuthType=auth/munge
        SlurmUser=slurm
        LogFile=/var/log/slurm/slurmdbd.log
        PidFile=/run/slurmdbd/slurmdbd.pid
        StorageType=accounting_storage/mysql
        StorageUser=slurm
        MessageTimeout=60
  commands:
    - >-
      {{ ['sh', '-c', lookup('ansible.builtin.file', 'start-accounting.sh'), 'start-accounting',
          slurm_cluster_name | lower, slurm_user, 'dcsuite-check'] + __slurm_cluster.limits | list }}

__slurm_parts: >-
  {{ [__slurm_common]
     + ([] if __slurm_is_basic else [__slurm_around_jobs])
     + ([__slurm_accounting_client] if __slurm_cluster.has_accounting else [__slurm_completion_log])
     + ([__slurm_accounting_server] if __slurm_serves_accounting else []) }}
__slurm_restarted: "{{ ['slurmd'] + (['slurmctld'] if __slurm_is_head else []) }}"
# The controller must not see the spare names, since it would keep a state for each.
__slurm_restarts_always: "{{ __slurm_is_head or __slurm_is_basic }}"
__slurm_restart: >-
  {{ ['systemctl', 'restart'] + __slurm_restarted if __slurm_restarts_always
     else ['/etc/slurm/slurmd-start', 'restart-if-needed'] }}
__slurm_daemons: "{{ ['munge'] + __slurm_restarted + (['slurmdbd'] if __slurm_serves_accounting else []) }}"

__slurm_probe: "{{ lookup('ansible.builtin.file', 'probe.sh') }}"
__slurm_node_is_up: "{{ lookup('ansible.builtin.file', 'node-is-up.sh') }}"
__slurm_given:
  name: "{{ slurm_node_name }}"
  partition: "{{ slurm_partition }}"
  gpu_count: "{{ slurm_gpu_count }}"
  gpu_model: "{{ slurm_gpu_model }}"
  switches: "{{ [slurm_fabric_domain, slurm_rack] | map('regex_replace', '[^A-Za-z0-9]', '_') }}"

# These two are rendered once. The action gives them __slurm_cluster, and each node's files __slurm_gres too.
__slurm_conf: "{{ lookup('dcsuite.metal.rendered', 'slurm.conf.j2') | dcsuite.metal.slurm_conf(__slurm_cluster) }}"
__slurm_topology: "{{ lookup('dcsuite.metal.rendered', 'topology.conf.j2') }}"

# The options of node_config. They are rendered once for the head node, and once for all others with the same GPUs.
__slurm_config:
  name: slurm
  files: "{{ __slurm_parts | map(attribute='files') | flatten(1) }}"
  commands: "{{ __slurm_parts | map(attribute='commands') | flatten(1) + [__slurm_restart] }}"
  conditions:
    Slurm's daemons are running: >-
      for unit in {{ __slurm_daemons | join(' ') }}; do systemctl is-active "$unit" || exit; done
  timeout_seconds: "{{ slurm_timeout_seconds }}"

__slurm_waiting:
  name: started
  until:
    - sh
    - -c
    - "findmnt --mountpoint /shared && systemctl is-active slurmd || exit\n{{ __slurm_node_is_up }}"
    - node-is-up
    - "{{ slurm_node_name }}"
  timeout_seconds: 600

__slurm_removal:
  name: slurm
  commands:
    - [sh, -c, "[ ! -e /etc/slurm/slurm.conf ] || systemctl disable --now slurmd slurmctld munge"]
    - [sh, -c, "[ ! -e /etc/slurm/slurmdbd.conf ] || systemctl disable --now slurmdbd slurm-database"]
    - [sh, -c, "pkill -TERM slurmstepd; rm -rf /etc/slurm/slurm.conf /usr/local/bin/sacct /var/lib/slurm/slurmctld/*"]
