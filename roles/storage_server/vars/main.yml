---
__storage_server_packages:
  - lvm2
  - nfs-kernel-server
  - nftables
  - python3-rtslib-fb
  - sudo
  - thin-provisioning-tools
  - wireguard-tools
  - xfsprogs

__storage_server_program: "{{ query('dcsuite.metal.program', role_path ~ '/files/dcsuite_storage') }}"
__storage_server_settings:
  tunnel:
    address: "{{ storage_server_tunnel_address }}"
    port: "{{ storage_server_port | int }}"
    mtu: "{{ storage_server_tunnel_mtu | int }}"

__storage_server_files:
  - path: /usr/local/sbin/dcsuite-storage
    mode: "0755"
    content: |
      #!/bin/sh
      umask 077
      export LC_ALL=C PATH=/usr/sbin:/usr/bin:/sbin:/bin PYTHONPATH=/usr/local/lib
      cd / && nft --file /etc/dcsuite-storage/firewall.nft && exec python3 -m dcsuite_storage
  - {path: /etc/dcsuite-storage/settings.json, content: "{{ __storage_server_settings | to_json }}\n"}
  - {path: /etc/dcsuite-storage/firewall.nft, content: "{{ lookup('ansible.builtin.template', 'firewall.nft.j2') }}"}
  - path: /etc/sysusers.d/dcsuite-storage.conf
    content: |
      u dcsuite-storage - "Login of DC Suite" /var/lib/dcsuite-storage /bin/sh
  - path: /var/lib/dcsuite-storage/.ssh/authorized_keys
    content: |
      restrict,command="sudo /usr/local/sbin/dcsuite-storage" {{ storage_server_public_key | trim }}
  - path: /etc/sudoers.d/dcsuite-storage
    mode: "0440"
    content: |
      Defaults:dcsuite-storage !fqdn
      dcsuite-storage ALL=(root) NOPASSWD: /usr/local/sbin/dcsuite-storage ""
  # Debian would look each user's groups up here, where the nodes' users do not exist.
  - path: /etc/nfs.conf.d/dcsuite-storage.conf
    content: |
      [nfsd]
      vers3=n
      threads={{ storage_server_nfs_threads | int }}

      [mountd]
      manage-gids=n
  # Or udev would assemble the arrays, and believe the labels, that tenants write to their block volumes.
  - path: /etc/udev/rules.d/57-dcsuite-storage.rules
    content: |
      ENV{DM_VG_NAME}=="dcsuite", ENV{DM_UDEV_DISABLE_DISK_RULES_FLAG}="1", ENV{DM_UDEV_DISABLE_OTHER_RULES_FLAG}="1"
  # A reload of nftables.service drops every table.
  - path: /etc/systemd/system/nftables.service.d/dcsuite-storage.conf
    content: |
      [Service]
      ExecStartPost=/usr/sbin/nft --file /etc/dcsuite-storage/firewall.nft
      ExecReload=/usr/sbin/nft --file /etc/dcsuite-storage/firewall.nft
      ExecStopPost=/usr/sbin/nft --file /etc/dcsuite-storage/firewall.nft
  # NFS starts after it, since a node that finds its export missing takes its open files for stale.
  - path: /etc/systemd/system/dcsuite-storage.service
    content: |
      [Unit]
      Description=Volumes of DC Suite
      After=network.target nftables.service proc-fs-nfsd.mount
      Before=nfs-server.service
      StartLimitIntervalSec=0

      [Service]
      Type=oneshot
      RemainAfterExit=yes
      StandardInputText={"action": "resume"}
      ExecStart=/bin/sh -c 'request=$(cat); until echo "$request" | /usr/local/sbin/dcsuite-storage; do sleep 5; done'

      [Install]
      WantedBy=multi-user.target
      RequiredBy=nfs-server.service

__storage_server_commands:
  - [udevadm, control, --reload]
  - "{{ ['sh', '-c', lookup('ansible.builtin.file', 'make-pool.sh'), 'make-pool'] + storage_server_disks }}"
  - [systemd-sysusers, /etc/sysusers.d/dcsuite-storage.conf]
  - [usermod, --password, "*", dcsuite-storage] # without PAM, sshd takes the default for a locked account
  - [chmod, "700", /etc/dcsuite-storage]
  - [sh, -c, "cd /etc/dcsuite-storage; [ -s tunnel.key ] || (umask 077; wg genkey >tunnel.key)"]
  # NFS walks down to an export as nobody, and no other account of this host may.
  - [install, -d, -m, "100", -o, nobody, /srv/dcsuite/volumes]
  - [mkdir, -p, /etc/rtslib-fb-target]
  - [systemctl, mask, rtslib-fb-targetctl.service] # which would clear the targets
  - [sh, -c, 'echo ''{"action": "resume"}'' | /usr/local/sbin/dcsuite-storage']
  - [systemctl, enable, --now, dcsuite-storage.service, nfs-server.service]
  # Debian starts NFS as it installs it. A later restart would stall all nodes, so it is only for new settings.
  - - sh
    - -c
    - cmp -s "$0" "$1" || { systemctl restart nfs-server.service && cp "$0" "$1"; }
    - /etc/nfs.conf.d/dcsuite-storage.conf
    - /etc/dcsuite-storage/nfs.conf.applied
