---
__storage_shared_unit:
  path: /etc/systemd/system/shared.mount
  content: "{{ lookup('dcsuite.metal.rendered', 'shared.mount.j2') }}"

__storage_served:
  files:
    - "{{ __storage_shared_unit }}"
    - path: /etc/exports
      content: "{{ lookup('dcsuite.metal.rendered', 'exports.j2') }}"
    - path: /etc/nfs.conf.d/dcsuite.conf
      content: "[nfsd]\nvers3=n\n"
  commands:
    - [systemctl, enable, --no-reload, shared.mount, nfs-server.service]
    - [systemctl, start, shared.mount]
    - [chown, "{{ storage_owner }}:", /shared]
    - [systemctl, start, nfs-server.service]
    - [exportfs, -r]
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
  {{ ([__storage_served] if storage_is_server | bool else [__storage_shared])
     + ([__storage_scratch_part] if __storage_scratch.ready | default(false) else [])
     + __storage_external }}

# The arguments are the files to keep.
__storage_remove_others: >-
  {{ ['sh', '-c', lookup('ansible.builtin.file', 'remove-mounts.sh'), 'remove-mounts']
     + __storage_external | map(attribute='files') | flatten(1) | map(attribute='path') }}
