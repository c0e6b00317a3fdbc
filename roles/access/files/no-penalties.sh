#!/bin/sh
# From OpenSSH 9.8 on, a few refused logins shut their address out. People share addresses: an office's, a jump host's,
# the head node's. So one whose key was withdrawn would shut out the others, and perhaps the control plane too.
set -eu
file=/etc/ssh/sshd_config.d/15-dcsuite-penalties.conf
setting='PerSourcePenalties authfail:0 noauth:0'
if [ ! -e $file ] && /usr/sbin/sshd -t -o "$setting" 2>/dev/null; then
  echo "$setting" >$file
  systemctl try-reload-or-restart ssh.service
fi
