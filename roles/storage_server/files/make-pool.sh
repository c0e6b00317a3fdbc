#!/bin/sh
# Usage: make-pool.sh DISK...
# Makes the thin pool from these disks, or adds those to it that it lacks. A disk that holds anything is refused.
set -eu
group=dcsuite
members=$(pvs --noheadings --options=pv_name --select="vg_name=$group")
new=
for given in "$@"; do
  disk=$(realpath --canonicalize-existing "$given")
  case " $(echo "$members" | xargs) " in *" $disk "*) continue ;; esac
  found=$(wipefs --noheadings --output=TYPE "$disk" | sort -u | xargs)
  if [ -n "$found" ]; then
    echo "$given is not blank: it holds $found. If that may go, run wipefs --all on it." >&2
    exit 1
  fi
  new="$new $disk"
done

# shellcheck disable=SC2086 # it is a list
if [ -z "$members" ]; then
  vgcreate $group $new
elif [ -n "$new" ]; then
  vgextend $group $new
fi

# What is left over is for the pool's metadata to grow.
if ! lvs $group/pool >/dev/null 2>&1; then
  lvcreate --yes --type=thin-pool --name=pool --extents=97%FREE --chunksize=256k --zero=y --discards=passdown $group
elif [ -n "$new" ]; then
  lvextend --extents=+97%FREE $group/pool
fi
