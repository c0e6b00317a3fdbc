#!/usr/bin/env bash
# Slurm runs this on each node. It drains one that would fail its jobs, and resumes one that it drained and is sound again.
# Either way it then asks the control plane, if there is one, to check the node.
node=${SLURMD_NODENAME:-$HOSTNAME}
drained=/var/lib/slurm/slurmd/drained # the prolog and the epilog leave it too
alarmed=/var/lib/slurm/slurmd/alarmed # the control plane has heard that the node has a problem

# A control plane that is away must delay no job, and is asked again at the next check.
raise_alarm() {
  [ -s /etc/slurm/alarm-url ] && timeout 5 python3 -I -c '
import sys, urllib.request as web
web.build_opener(web.ProxyHandler({})).open(open("/etc/slurm/alarm-url").read().strip() + "/" + sys.argv[1], b"")
' "$node" 2>/dev/null
}

drain_or_resume() {
  local state reason
  read -r state reason < <(sinfo --all --noheader --Node --nodes="$node" --format='%T %E')
  if [ -n "$problem" ]; then
    touch $drained
    [[ $state == drain* ]] || scontrol update NodeName="$node" State=drain Reason="health check: $problem"
  elif [[ $reason == "health check: "* ]]; then
    scontrol update NodeName="$node" State=resume && rm $drained
  elif [ -n "$state" ]; then
    rm $drained
  fi
}

if ! problem=$(/etc/slurm/gpu-health "$(grep -c ^Name=gpu /etc/slurm/gres.conf)"); then
  problem=${problem:-the GPUs could not be checked}
elif ! mountpoint -q /shared; then
  problem="/shared is not mounted"
elif [ -d /shared/.home ] && ! mountpoint -q /home; then
  problem="/home is not mounted"
elif [ "$(df --output=avail / | tail -1)" -lt 102400 ]; then
  problem="the root filesystem is full"
fi

if [ -n "$problem" ] || [ -e $drained ]; then
  drain_or_resume
fi
if [ -n "$problem" ] && [ ! -e $alarmed ]; then
  raise_alarm && touch $alarmed
elif [ -z "$problem" ] && [ -e $alarmed ]; then
  raise_alarm && rm $alarmed
fi
exit 0
