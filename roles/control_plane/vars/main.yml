---
__control_plane_packages: [
  bubblewrap, ca-certificates, cpio, debian-archive-keyring, dosfstools, e2fsprogs, fdisk, git, ipmitool, kmod,
  mmdebstrap, mtools, openssh-client, python3-venv, qemu-utils, uidmap, util-linux, xorriso, zstd,
]
__control_plane_has_server: "{{ control_plane_database == 'postgresql' }}"
__control_plane_is_wheel: "{{ control_plane_package is match('[^:]*[.]whl$') }}"
__control_plane_wanted: >-
  {{ '/opt/dcsuite/' ~ control_plane_package | basename if __control_plane_is_wheel else control_plane_package }}
# pip takes an extra from the package that is named beside it, and asks no index for it.
__control_plane_extras: "{{ 'dcsuite[ironic]' | quote if control_plane_settings.ironic_cloud | default('') else '' }}"
__control_plane_pins: >-
  {{ lookup('ansible.builtin.file', control_plane_constraints_file or role_path ~ '/files/constraints.txt')
     if control_plane_pins_dependencies | bool else '' }}

__control_plane_tls:
  listen: "0.0.0.0:{{ control_plane_settings.url | urlsplit('port') or 443 }}"
  tls_cert_file: /etc/dcsuite/tls.crt
  tls_key_file: /etc/dcsuite/tls.key
__control_plane_settings: >-
  {{ {'data_dir': '/var/lib/dcsuite'}
     | combine(__control_plane_tls if control_plane_tls_cert_file else {},
               {'database_url': __control_plane_database_url} if __control_plane_has_server else {},
               control_plane_settings) }}
__control_plane_database_url: postgresql:///dcsuite?host=/run/postgresql&port={{ __control_plane_server[2] }}
__control_plane_server: "{{ __control_plane_servers.stdout.split() }}" # version, name, port

__control_plane_socket_dir: "{{ control_plane_settings.ports_socket_dir | default('/run/dcsuite-ports') }}"
__control_plane_units: >-
  {{ ['dcsuite@api.service', 'dcsuite@media.service']
     + (['dcsuite@gate.service'] if control_plane_settings.ports_domain | default('') else [])
     + range(1, control_plane_workers | int + 1) | map('regex_replace', '.+', 'dcsuite-worker@\g<0>.service') | list }}
