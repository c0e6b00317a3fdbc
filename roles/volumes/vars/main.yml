---
__volumes_sources: "{{ query('dcsuite.metal.program', role_path ~ '/files/dcsuite_volumes') }}"
__volumes_program:
  - path: /usr/local/sbin/dcsuite-volumes
    mode: "0755"
    content: |
      #!/bin/sh
      export LC_ALL=C PATH=/usr/sbin:/usr/bin:/sbin:/bin PYTHONPATH=/usr/local/lib
      cd / && exec python3 -m dcsuite_volumes "$@"

# The options of node_config that are the same on all nodes.
__volumes_config:
  name: volumes
  files: "{{ __volumes_sources + __volumes_program }}"
  commands:
    - [/usr/local/sbin/dcsuite-volumes, apply]
  conditions:
    the volumes are attached: /usr/local/sbin/dcsuite-volumes check
  timeout_seconds: 1500
