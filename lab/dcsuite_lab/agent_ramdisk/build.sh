#!/usr/bin/env bash
# Usage: build.sh DEST PYTHON AGENT_VERSION FILE...
#
# Builds the agent's ramdisk from Debian 12 and PyPI. The files are for finish.sh, which is one of them.
set -euo pipefail
dest=$1 python=$2 version=$3
export PATH=$PATH:/usr/sbin:/sbin
input=$(mktemp -d)
trap 'rm -r "$input"' EXIT
cp "${@:4}" "$input"
"$python" -m pip install --quiet --no-compile --target "$input/agent" --python-version 3.11 --only-binary :all: \
  "ironic-python-agent==$version"

# The cloud kernel has drivers for the lab's NVMe disks and virtio NICs.
packages=(
  busybox dosfstools efibootmgr file gdisk iproute2 kmod linux-image-cloud-amd64 lshw mount nvme-cli parted psmisc
  python3 udev
)
# The host's own sources, if it has some for this release. Without any, mmdebstrap has a default.
# shellcheck disable=SC2016 # apt expands these
mapfile -t mirrors < <(apt-get indextargets --format 'deb $(REPO_URI) bookworm main' \
  'Origin: Debian' 'Codename: bookworm' 'Identifier: Packages' | sort -u)
# shellcheck disable=SC2016 # mmdebstrap gives its hooks $1
INITRD=No mmdebstrap --mode=unshare --variant=essential --format=null --include="${packages[*]}" \
  --dpkgopt=force-unsafe-io --customize-hook='mkdir "$1/.build"' --customize-hook="sync-in ${input@Q} /.build" \
  --customize-hook='bash "$1/.build/finish.sh" "$1"' --customize-hook="sync-out /.build/out ${dest@Q}" \
  bookworm /dev/null "${mirrors[@]}" </dev/null
