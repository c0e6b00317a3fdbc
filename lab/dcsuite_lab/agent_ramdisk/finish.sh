#!/usr/bin/env bash
# mmdebstrap hook: adds the agent to the tree, and leaves the kernel, the ramdisk and the boot loader in .build/out.
set -euo pipefail
root=$1 build=$1/.build out=$1/.build/out
mkdir "$out" "$build/efi"
cd "$root"

# Ironic makes each boot's ISO of these two files and this EFI partition.
cp boot/vmlinuz-* "$out/vmlinuz"
bash "$build/fetch-boot-loader.sh" gcdx64 "$build/efi"
mkfs.vfat -C "$out/efi.img" 8192 >/dev/null
mcopy -s -i "$out/efi.img" "$build/efi/EFI" ::

mv "$build/agent" opt/agent
find opt/agent -type d -name tests -prune -exec rm -r {} +
chroot . python3 -m compileall -qq /opt/agent
install -m 755 "$build/init" init
install -m 755 "$build/set-address" usr/bin/set-address
printf '#!/bin/sh\nexec busybox poweroff -f\n' >usr/sbin/poweroff
chmod 755 usr/sbin/poweroff
echo '127.0.0.1 localhost agent' >etc/hosts
echo agent >etc/hostname
: >etc/resolv.conf

# Under software emulation, each megabyte that is unpacked costs time at every boot.
unused='^\./(\.build|boot|dev|proc|sys|tmp|var/(cache|lib)|usr/share/(doc|info|locale|man|zoneinfo))/'
unused+='|^\./usr/lib/(udev/hwdb|x86_64-linux-gnu/(gconv|perl-base)|modules/.*/kernel/(net/(netfilter|sched|sctp)'
unused+='|fs/(btrfs|ceph|nfs|smb|xfs)|drivers/(infiniband|md|net/ethernet)))'
find . -xdev | grep -Ev "$unused|^\./\.build$" | cpio --quiet -o -H newc | zstd -q -T0 --no-check >"$out/initrd"
