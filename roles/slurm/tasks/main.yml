---
- name: Ask Slurm what the node has
  ansible.builtin.raw: slurmd -C
  register: __slurm_probe
  changed_when: false
  check_mode: false

# What a node says is data: only numbers reach the configuration.
- name: Describe the node
  ansible.builtin.set_fact:
    __slurm_node:
      name: "{{ slurm_node_name }}"
      partition: "{{ slurm_partition }}"
      gpu_count: "{{ slurm_gpu_count | int }}"
      switches: "{{ [slurm_fabric_domain, slurm_rack] | map('regex_replace', '[^A-Za-z0-9]', '_') }}"
      topology: >-
        {{ __slurm_probe.stdout
           | regex_findall('\b(?:CPUs|Boards|SocketsPerBoard|CoresPerSocket|ThreadsPerCore)=[0-9]+') | join(' ') }}
      memory_mib: "{{ __slurm_probe.stdout | regex_findall('RealMemory=([0-9]+)') | first | int }}"

- name: Report the node
  ansible.builtin.set_stats:
    per_host: true
    aggregate: false
    data:
      slurm_node: "{{ __slurm_node }}"

- name: Render the configuration of the cluster
  ansible.builtin.set_fact:
    __slurm_conf: "{{ lookup('dcsuite.metal.rendered', 'slurm.conf.j2') }}"
    __slurm_topology: "{{ lookup('dcsuite.metal.rendered', 'topology.conf.j2') }}"
  vars:
    __slurm_nodes: >-
      {{ (ansible_play_hosts_all | map('extract', hostvars, '__slurm_node') + slurm_absent_nodes) | sort(attribute='name') }}
  run_once: true

- name: Configure and start Slurm
  dcsuite.metal.node_config:
    name: slurm
    files:
      - {path: /etc/munge/munge.key, content: "{{ slurm_munge_key }}", mode: "0400", owner: munge}
      - {path: /etc/slurm/slurm.conf, content: "{{ __slurm_conf }}"}
      - {path: /etc/slurm/topology.conf, content: "{{ __slurm_topology }}"}
      - {path: /etc/slurm/health-check, content: "{{ lookup('ansible.builtin.file', 'health-check.sh') }}\n", mode: "0755"}
      - {path: /usr/local/bin/sacct, content: "{{ lookup('ansible.builtin.file', 'sacct.sh') }}\n", mode: "0755"}
      - {path: /etc/slurm/gres.conf, content: "{{ lookup('dcsuite.metal.rendered', 'gres.conf.j2') }}"}
      - {path: /etc/slurm/cgroup.conf, content: "ConstrainCores=yes\nConstrainDevices=yes\n"}
      - path: /etc/systemd/system/slurmd.service.d/dcsuite.conf
        content: "{{ lookup('dcsuite.metal.rendered', 'slurmd.conf.j2') }}"
      - path: /etc/systemd/system/slurmctld.service.d/dcsuite.conf
        content: "[Service]\nRestart=on-failure\nRestartSec=5\n"
    commands:
      - "{{ ['systemctl', 'enable', '--no-reload', 'munge'] + __slurm_units }}"
      # Running jobs outlive a restart of Slurm's daemons, and must find munge there all along.
      - [sh, -c, "[ /run/munge/munged.pid -nt /etc/munge/munge.key ] && systemctl start munge || systemctl restart munge"]
      - "{{ ['systemctl', 'restart'] + __slurm_units }}"
    conditions:
      Slurm's daemons are running: >-
        for unit in munge {{ __slurm_units | join(' ') }}; do systemctl is-active "$unit" || exit; done
    until: [sh, -c, "{{ lookup('ansible.builtin.file', 'node-is-up.sh') }}", node-is-up, "{{ slurm_node_name }}"]
    timeout_seconds: "{{ slurm_timeout_seconds }}"
  vars:
    __slurm_units: "{{ ['slurmd'] + (['slurmctld'] if slurm_node_name == slurm_controller else []) }}"
