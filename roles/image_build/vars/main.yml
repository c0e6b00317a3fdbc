---
# Before version 23.02 Slurm loads libpmix.so, which only the -dev package has.
__image_build_bases:
  debian-13:
    origin: Debian
    suite: trixie
    components: main non-free-firmware
    kernel: linux-image-amd64
    firmware: [firmware-bnx2, firmware-bnx2x, firmware-intel-misc, firmware-qlogic, firmware-misc-nonfree]
    system_packages: [linux-sysctl-defaults] # which lets users ping
  debian-12: &debian
    origin: Debian
    suite: bookworm
    components: main non-free-firmware
    kernel: linux-image-amd64
    firmware: [firmware-bnx2, firmware-bnx2x, firmware-qlogic, firmware-misc-nonfree]
    system_packages: [libpmix-dev]
  ubuntu-24.04: &ubuntu
    origin: Ubuntu
    suite: noble
    components: main universe
    kernel: linux-image-generic
    firmware: [linux-firmware]
    system_packages: [libpmix-dev]
  debian: *debian
  ubuntu: *ubuntu
__image_build_base: "{{ __image_build_bases[image_build_recipe.base | default('debian', true)] }}"

# Packages, files, hooks and environment add to those of the recipe that is extended. The other keys replace.
__image_build_recipe: >-
  {{ {'kernel_arguments': __image_build_kernel_arguments} | combine(__image_build_base, __image_build_parent)
     | combine(image_build_recipe | dict2items | rejectattr('key', 'in', __image_build_added) | items2dict)
     | combine(image_build_recipe | dict2items | selectattr('key', 'in', __image_build_added) | items2dict,
               recursive=true, list_merge='append') }}
__image_build_added: [packages, files, hooks, environment]
# An IOMMU that translates slows or hangs the traffic between GPUs and NICs, so it passes through.
__image_build_kernel_arguments: [console=tty0, "console=ttyS0,115200", iommu=pt]

# What the collection's roles need on a node. Every golden image has them.
__image_build_base_packages:
  - dbus
  - e2fsprogs
  - fdisk
  - initramfs-tools
  - iperf3
  - iproute2
  - iputils-ping
  - libpam-slurm-adopt
  - mariadb-client-core
  - mariadb-server-core
  - mdadm
  - munge
  - nfs-kernel-server
  - nftables
  - open-iscsi
  - openssh-server
  - python3
  - slurm-client
  - slurmctld
  - slurmd
  - slurmdbd
  - sudo
  - systemd-resolved
  - systemd-sysv
  - systemd-timesyncd
  - udev
  - zstd

# What the recipes cpu and gpu share.
__image_build_everyday:
  packages:
    - [apt-utils, ca-certificates, curl, ethtool, less, libpam-systemd, numactl, pciutils, procps, rsync, wget]
    - [git, lmod, nano, tmux, vim]
    - [g++, make, python-is-python3, python3-dev, python3-pip, python3-venv]
    - [libopenmpi-dev, openmpi-bin]
    - [catatonit, crun, dbus-user-session, passt, podman, slirp4netns, uidmap]
  files:
    - path: /usr/local/bin/in-container
      content: "{{ lookup('ansible.builtin.file', role_path ~ '/files/recipes/in-container.sh') }}\n"
      mode: "0755"
    # Image layers cannot lie on NFS, where the home directories are.
    - path: /etc/containers/storage.conf
      content: |
        [storage]
        driver = "overlay"
        runroot = "/run/containers/storage"
        graphroot = "/var/lib/containers/storage"
        rootless_storage_path = "/var/lib/user-containers/$USER"
    - path: /etc/tmpfiles.d/user-containers.conf
      content: |
        d /var/lib/user-containers 1777 root root
