#!/usr/bin/env bash
# mmdebstrap hook: picks what the service image needs from the unpacked packages, and lays out the
# files that every boot medium shares in .build/out/iso.
set -euo pipefail
root=$1 build=$1/.build
ram=$build/ram iso=$build/out/iso
mkdir -p "$ram"/{dev,etc,mnt,proc,root,run/sshd,sys,tmp,usr/{bin,lib,lib64,sbin},var} "$iso"/{.disk,boot/grub}
cd "$root"
for directory in bin lib lib64 sbin; do
  ln -s "usr/$directory" "$ram/$directory"
  [ -e "$directory" ] || ln -s "usr/$directory" "$directory"
done
keep() { xargs -r cp --parents -Lpr -t "$ram"; }

# Programs, Python, and the libraries that they load.
python=$(readlink usr/bin/python3)
rm -rf "usr/lib/$python"/{test,lib2to3,pydoc_data,unittest,asyncio,ensurepip,venv,sitecustomize.py} \
  "usr/lib/$python"/lib-dynload/_{sqlite3,curses,dbm,test,xx}* "usr/lib/$python"/lib-dynload/{nis,readline}.*
chroot . "/usr/bin/$python" -m compileall -qq --invalidation-mode unchecked-hash /usr/lib/"$python" /usr/lib/python3
programs=()
for name in busybox sshd python3 modprobe nvme hdparm sg_sanitize sfdisk e2fsck resize2fs efibootmgr mkfs.fat mtools; do
  programs+=("$(find usr/bin usr/sbin -maxdepth 1 -name "$name" -print -quit | grep .)")
done
mapfile -t -O ${#programs[@]} programs < <(find usr/lib/openssh -name 'sshd-*' -o -name sftp-server)
for program in "${programs[@]}"; do
  target=$program
  [ ! -L "$program" ] || target=$(realpath -s -m "/$(dirname "$program")/$(readlink "$program" | sed 's|^/|../../../|')")
  install -D "./$target" "$ram/$program"
  echo "/$target"
done >"$build/loaded"
printf '%s\n' "usr/lib/$python" usr/lib/python3 | keep
find "usr/lib/$python" usr/lib/python3 -name '*.so' -printf '/%p\n' >>"$build/loaded"
loader=$(find usr/lib -name ld-linux-x86-64.so.2 -type f -print -quit)
xargs -n 1 chroot . "/$loader" --list <"$build/loaded" | sed -n 's|.*=> /\(.*\) (.*|\1|p' | sort -u |
  grep -v ld-linux | keep
find usr/lib -name libgcc_s.so.1 -o -name liblzma.so.5 | keep # loaded late: when a thread ends, and by modprobe
install -D "$loader" "$ram/lib64/ld-linux-x86-64.so.2"
# mtools does not start without the code page of FAT's short names.
gconv=usr/lib/x86_64-linux-gnu/gconv
echo "$gconv/IBM850.so" | keep
grep -h IBM850 "$gconv"/gconv-modules.d/*.conf >"$ram/$gconv/gconv-modules"

# Drivers for local disks, USB, Ethernet and InfiniBand, with what they depend on and their firmware. Fibre Channel,
# iSCSI and NVMe over fabrics are left out, so that remote disks do not even appear.
modules=$(find usr/lib/modules -mindepth 1 -maxdepth 1 -print -quit)
version=${modules##*/}
depmod -b "$root" "$version"
wanted='drivers/(nvme/host/nvme\.|ata/|scsi/|message/fusion/mpt(sas|spi)|block/virtio_blk|virtio/virtio_pci|pci/controller/'
wanted+='|usb/(host/.hci|storage/(usb-storage|uas))|net/(ethernet/|phy/|bonding/|virtio_net)|char/hw_random/virtio'
wanted+='|infiniband/hw/mlx[45]/)'
wanted+='|fs/(ext4|efivarfs)/|crc32c'
remote='scsi/(lpfc|qla[24]xxx|bfa|bnx2[fi]|qed[fi]|csiostor|cxgbi|be2iscsi|fnic|fcoe|libfc|elx|iscsi|libiscsi|scsi_debug)'
awk -F: -v w="${wanted//\\/\\\\}" -v r="$remote" '$1 ~ w && $1 !~ r { print $1, $2 }' "$modules/modules.dep" |
  tr -s ' ' '\n' | sort -u | sed "s|^|$modules/|" >"$build/drivers"
xargs modinfo -F firmware <"$build/drivers" | sort -u | while read -r file; do
  [ ! -e "lib/firmware/$file" ] || install -D -m 644 "lib/firmware/$file" "$ram/lib/firmware/$file"
done
mkdir -p "$ram/lib/modules/$version"
sed "s|^$modules/||" "$build/drivers" | (cd "$modules" && xargs cp --parents -t "$ram/lib/modules/$version" modules.{order,builtin,builtin.modinfo})
depmod -b "$ram" "$version"

for applet in $(chroot "$ram" /bin/busybox --list); do
  [ -e "$ram/bin/$applet" ] || [ -e "$ram/sbin/$applet" ] || ln -s busybox "$ram/bin/$applet"
done
install -m 755 "$build/init" "$ram/init"
install -m 755 "$build/set-address" "$ram/bin/set-address"
install -D -m 644 "$build/sshd_config" "$ram/etc/ssh/sshd_config"
printf 'root:*:0:0::/root:/bin/sh\nsshd:*:100:65534::/run/sshd:/bin/false\n' >"$ram/etc/passwd"
printf 'root:*:0:\nnogroup:*:65534:\n' >"$ram/etc/group"
ln -s /proc/mounts "$ram/etc/mtab"
install -D -m 644 /etc/ssl/certs/ca-certificates.crt "$ram/usr/lib/ssl/cert.pem" # trust what the build host trusts
chmod 755 "$ram" && chmod 1777 "$ram/tmp"
(cd "$ram" && find . | cpio --quiet -o -H newc -R 0:0 | zstd -q -6 -T0 --no-check >"$iso/initrd")

cp "boot/vmlinuz-$version" "$iso/vmlinuz"
cp "$build/grub.cfg" "$iso/boot/grub/"
echo 'DC Suite service image' >"$iso/.disk/info" # how Debian's GRUB finds its disc
bash "$build/fetch-boot-loader.sh" gcdx64 "$iso"
mkfs.vfat -C "$iso/efi.img" 8192 >/dev/null
mcopy -s -i "$iso/efi.img" "$iso/EFI" ::
