#!/usr/bin/env bash
# Usage: slurmd-start record | restart-if-needed
#
# A running slurmd needs no restart when other nodes join or leave, provided that it has read their names. The settings
# that it read are recorded at each start, so that they can be compared with those on the disk.
set -eu
recorded=/run/slurmd-started

own_settings() {
  grep -vE '^(NodeName|PartitionName)=' /etc/slurm/slurm.conf
  grep "^NodeName=$(hostname -s) " /etc/slurm/slurm.conf
  sha256sum /etc/munge/munge.key /etc/slurm/{gres,cgroup}.conf /etc/systemd/system/slurmd.service.d/dcsuite.conf
}

names() {
  sed -n 's/^NodeName=\([^ ]*\).*/\1/p' | tr , '\n' | sort
}

knows_all_members() {
  [ -z "$(grep -v ' State=FUTURE$' /etc/slurm/slurm.conf | names | comm -23 - $recorded.names)" ]
}

if [ "$1" = record ]; then
  names </etc/slurm/slurm.conf >$recorded.names
  own_settings >$recorded.settings
elif ! { systemctl is-active slurmd && own_settings | cmp - $recorded.settings && knows_all_members; } &>/dev/null; then
  systemctl restart slurmd
fi
