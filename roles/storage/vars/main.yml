---
__storage_shared_unit:
  path: /etc/systemd/system/shared.mount
  content: "{{ lookup('dcsuite.metal.rendered', 'shared.mount.j2') }}"

# A thread serves one request at a time, and older kernels allow about 20 connections for each.
__storage_threads: "{{ [[16, 8 * storage_client_addresses | length] | max, 512] | min }}"

__storage_served:
  files:
    - "{{ __storage_shared_unit }}"
    - path: /etc/exports
      content: "{{ lookup('dcsuite.metal.rendered', 'exports.j2') }}"
    - path: /etc/nfs.conf.d/dcsuite.conf
      content: "[nfsd]\nvers3=n\nthreads={{ __storage_threads }}\n"
  commands:
    - [systemctl, enable, --no-reload, shared.mount, nfs-server.service]
    - [systemctl, start, shared.mount]
    - [chown, "{{ storage_owner }}:", /shared]
    - [systemctl, start, nfs-server.service]
    - [sh, -c, "echo {{ __storage_threads }} >/proc/fs/nfsd/threads"] # a restart would stall all clients
    - [exportfs, -r]
    # The homes start as those of the image, with the owner's.
    - [sh, -c, '[ ! -d /shared/.home ] || [ -e "/shared/.home/$0" ] || cp -a /home/. /shared/.home', "{{ storage_owner }}"]
  conditions:
    /shared is mounted: findmnt --mountpoint /shared
    /shared is exported: systemctl is-active nfs-server.service && exportfs -s | grep -q '^/shared '

__storage_shared:
  files:
    - "{{ __storage_shared_unit }}"
    - path: /etc/systemd/system/shared-server.service
      content: "{{ lookup('dcsuite.metal.rendered', 'shared-server.service.j2') }}"
  commands:
    # Unmounted, the directory refuses writes, so nothing lands on the local disk unnoticed.
    - [sh, -c, "findmnt --mountpoint /shared || install -d -m 555 /shared"]
    - [systemctl, enable, --no-reload, shared.mount]
    - [systemctl, start, shared.mount]
  conditions:
    /shared is mounted: findmnt --mountpoint /shared

__storage_on_a_volume:
  files: []
  commands:
    - [chown, "{{ storage_owner }}:", /shared]
    - [mkhomedir_helper, "{{ storage_owner }}", "0027"] # the homes may come from a cluster with another user
  conditions: {}

# The directory on the shared storage decides, so a cluster that was made with local homes keeps them.
__storage_homes:
  files:
    - path: /etc/systemd/system/home.mount
      content: |
        [Unit]
        Description=Shared home directories
        Requires=shared.mount
        After=shared.mount
        Before=slurmd.service
        ConditionPathIsDirectory=/shared/.home

        [Mount]
        What=/shared/.home
        Where=/home
        Type=none
        Options=bind,_netdev,nofail

        [Install]
        WantedBy=multi-user.target
  commands:
    - [systemctl, enable, --no-reload, home.mount]
    - [systemctl, start, home.mount]
  conditions:
    the shared home directories are mounted: "[ ! -d /shared/.home ] || findmnt --mountpoint /home"

__storage_scratch_part:
  files:
    - path: /etc/systemd/system/scratch.mount
      content: |
        [Unit]
        Description=Local scratch space
        Before=slurmd.service

        # By its device, so that systemd waits for the array.
        [Mount]
        What=/dev/disk/by-label/dcs-scratch
        Where=/scratch
        Type=ext4
        Options=noatime,nosuid,nodev,nofail

        [Install]
        WantedBy=multi-user.target
  commands:
    - [systemctl, enable, --no-reload, scratch.mount]
    - [systemctl, start, scratch.mount]
    - [chmod, "1777", /scratch]
  conditions:
    /scratch is mounted: findmnt --mountpoint /scratch

__storage_external: "{{ storage_mounts | dcsuite.metal.external_mounts }}"
__storage_parts: >-
  {{ ([__storage_on_a_volume] if storage_is_a_volume | bool
      else [__storage_served if storage_is_server | bool else __storage_shared, __storage_homes])
     + ([__storage_scratch_part] if __storage_has_scratch else [])
     + __storage_external }}

# The arguments are the files to keep.
__storage_remove_others: >-
  {{ ['sh', '-c', lookup('ansible.builtin.file', 'remove-mounts.sh'), 'remove-mounts']
     + __storage_external | map(attribute='files') | flatten(1) | map(attribute='path') }}

# The options of node_config. They are rendered once for the server, and once for all clients that are alike.
__storage_config:
  name: storage
  files: "{{ __storage_parts | map(attribute='files') | flatten(1) }}"
  commands: "{{ [__storage_remove_others] + __storage_parts | map(attribute='commands') | flatten(1) }}"
  conditions: "{{ __storage_parts | map(attribute='conditions') | combine }}"
