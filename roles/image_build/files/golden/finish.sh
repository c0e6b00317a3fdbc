#!/usr/bin/env bash
# mmdebstrap hook: applies the recipe, makes the tree bootable, and strips all that identifies a machine.
set -euo pipefail
root=$1 build=$1/.build

# The roles start these once they have a configuration. NFS 4 needs no rpcbind.
systemctl -q --root="$root" disable munge slurmd slurmctld slurmdbd nfs-server nfs-client.target nfs-blkmap iperf3 || true
systemctl -q --root="$root" disable iscsid.service open-iscsi.service
systemctl -q --root="$root" mask rpcbind.service rpcbind.socket rpc-statd.service rpc-statd-notify.service
systemctl -q --root="$root" enable systemd-networkd ssh
systemctl -q --root="$root" disable systemd-networkd-wait-online.service
# Files in a /tmp that is held in memory would take what Slurm has promised to jobs.
systemctl -q --root="$root" mask tmp.mount

install -D -m 644 "$build/take_identity.py" "$root/usr/local/lib/dcsuite/take_identity.py"
install -m 644 "$build/dcsuite-identity.service" "$root/etc/systemd/system/"
systemctl -q --root="$root" enable dcsuite-identity.service

echo LANG=C.UTF-8 >"$root/etc/default/locale"
uuid=$(</proc/sys/kernel/random/uuid)
echo "UUID=$uuid / ext4 defaults,errors=remount-ro 0 1" >"$root/etc/fstab"

# The empty database behind Slurm's accounting. It has no password: it knows the user slurm by its socket.
chroot "$root" mariadb-install-db --no-defaults --user=slurm --auth-root-socket-user=slurm --skip-test-db --force \
  --skip-name-resolve --datadir=/var/lib/slurm/database --innodb-log-file-size=8M --innodb-undo-tablespaces=0 >/dev/null

rm -f "$root/etc/resolv.conf"
cat /etc/resolv.conf >"$root/etc/resolv.conf" || true # for hooks that download
chroot "$root" python3 /.build/apply_recipe.py /.build/recipe.json
ln -sf ../run/systemd/resolve/stub-resolv.conf "$root/etc/resolv.conf"

kernel=$(readlink "$root/boot/vmlinuz")
chroot "$root" env -u INITRD update-initramfs -c -k "${kernel#vmlinuz-}"
ln -sf "initrd.img-${kernel#vmlinuz-}" "$root/boot/initrd.img"

# The two links follow the newest kernel, so kernel upgrades need no change here. Signed GRUB looks in its vendor's folder.
bash "$build/fetch-boot-loader.sh" grubx64 "$root/boot/efi"
vendor=$(sed -n 's/^ID=//p' "$root/usr/lib/os-release")
mkdir -p "$root/boot/efi/EFI/$vendor"
cat >"$root/boot/efi/EFI/$vendor/grub.cfg" <<CONFIG
search --no-floppy --fs-uuid --set=root $uuid
linux /boot/vmlinuz root=UUID=$uuid ro $(<"$root/etc/kernel/cmdline")
initrd /boot/initrd.img
boot
CONFIG

sed -i /force-unsafe-io/d "$root/etc/dpkg/dpkg.cfg.d/99mmdebstrap" # it is for the build only
chroot "$root" dpkg-query --show >"$build/packages"
rm -f "$root"/etc/ssh/ssh_host_* "$root"/etc/munge/munge.key "$root"/etc/hostname \
  "$root"/var/lib/dbus/machine-id "$root"/var/lib/systemd/random-seed
: >"$root/etc/machine-id"
echo GenerateName=yes >"$root/etc/iscsi/initiatorname.iscsi"
