#!/usr/bin/env bash
# Usage: build.sh golden|service WORK DEST
#
# Builds an image from the inputs in WORK (base, packages, mirrors, input/) and moves it to DEST in
# one rename. It needs no loop device, and no root where the user has a subuid range. Such a user's
# hooks run under another uid, so files go in and out through mmdebstrap or standard streams.
set -euo pipefail
kind=$1 work=$2 dest=$3
here=$(dirname "$(readlink -f "$0")")
export PATH=$PATH:/usr/sbin:/sbin LC_ALL=C.UTF-8
cd "$work"
read -r origin suite components <base

mkdir -p "$(dirname "$dest")"
exec 9>"$dest.lock"
flock 9
[ ! -e "$dest/manifest.json" ] || exit 0 # another run built it while we waited

# A Debian mirror holds every release, so sources that name another one serve too.
for_this_release() {
  [ "$origin" = Debian ] || return 1
  sed -nE "s/([[:space:]])(bookworm|trixie)((-updates|-security)?[[:space:]])/\1$suite\3/p" | sort -u | grep .
}
host_sources() {
  apt-get indextargets --format "deb \$(REPO_URI) \$(CODENAME) $components" "Origin: $origin" 'Identifier: Packages' | sort -u
}
# The given sources, else the build host's own, else mmdebstrap's default.
find_mirrors() {
  grep -E "[[:space:]]$suite(-[a-z]+)?[[:space:]]" mirrors ||
    for_this_release <mirrors ||
    host_sources | grep -E " $suite(-updates|-security)? " ||
    host_sources | for_this_release
}
mapfile -t mirrors < <(find_mirrors)
keyring=/usr/share/keyrings/${origin,}-archive-keyring.gpg
if [ ! -e "$keyring" ] && [[ ${mirrors[*]} != *"["* ]]; then # a source with options may name its own key
  echo "E: $keyring is missing; install $origin's archive keyring on the build host" >&2
  exit 1
fi
eval "$(apt-config shell proxy Acquire::http::Proxy)"
[ -z "${proxy:-}" ] || export http_proxy=$proxy

# The private mount namespace keeps an interrupted build from leaving mounts behind.
bootstrap() {
  local target=$1
  shift
  mmdebstrap --mode=unshare --components="${components// /,}" --include="$(<packages)" \
    --aptopt='Acquire::Retries "3"' "$@" "$suite" "$target" "${mirrors[@]}" </dev/null >&2
}

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else mmdebstrap --unshare-helper "$@"; fi
}

mkdir -p input out
cp -r "$here/$kind/." "$here/fetch-boot-loader.sh" input/
# shellcheck disable=SC2016 # mmdebstrap gives its hooks $1
case $kind in
golden)
  # INITRD=No: the initramfs is made once, after the recipe's files and hooks.
  INITRD=No bootstrap root.tar --variant=apt \
    --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/locale/*' \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-include=/usr/share/doc/*/copyright' \
    --essential-hook='echo "link_in_boot = yes" >"$1/etc/kernel-img.conf"' \
    --customize-hook='mkdir "$1/.build"' --customize-hook='sync-in input /.build' \
    --customize-hook='bash "$1/.build/finish.sh" "$1"' \
    --customize-hook='download /.build/packages out/packages.txt' --customize-hook='rm -r "$1/.build"'
  as_root bash -c "$(<input/assemble.sh)" <root.tar >out/disk.raw.zst
  main=disk.raw.zst abilities=', "takes_config_drive": true'
  ;;
service)
  bootstrap /dev/null --variant=extract --format=null \
    --extract-hook='mkdir "$1/.build"' --extract-hook='sync-in input /.build' \
    --extract-hook='bash "$1/.build/finish.sh" "$1"' --extract-hook='sync-out /.build/out out'
  main=iso/initrd abilities=''
  ;;
esac

printf '{"file": "%s", "sha256": "%s", "size_bytes": %s%s}\n' \
  "$main" "$(sha256sum <"out/$main" | cut -c1-64)" "$(stat -c %s "out/$main")" "$abilities" >out/manifest.json
chmod -R u+w,a+rX out
sync -f out
mv -T out "$dest"
echo built
