---
__access_keys_file:
  path: /etc/ssh/authorized_keys/{{ access_user }}
  content: "{{ access_ssh_keys | map('trim') | join('\n') }}\n"

# The options of node_config. They are the same on all nodes, and are rendered once.
__access_config:
  name: access
  files:
    - path: /etc/sysusers.d/dcsuite.conf
      content: |
        u {{ access_user }} {{ access_uid | int }} "Cluster user" /home/{{ access_user }} /bin/bash
    - path: /etc/sudoers.d/dcsuite
      content: "{{ access_user }} ALL=(ALL:ALL) NOPASSWD: ALL\n"
      mode: "0440"
    # Or logging out would take the shared memory of the user's jobs and services.
    - {path: /etc/systemd/logind.conf.d/dcsuite.conf, content: "[Login]\nRemoveIPC=no\n"}
    - "{{ __access_keys_file }}"
    - path: /etc/ssh/authorized_keys/{{ access_user }}.members
      content: |
        from="{{ access_members | map(attribute='address') | join(',') }}" {{ access_cluster_key.public }}
    - path: /etc/ssh/cluster_key
      content: "{{ access_cluster_key.private }}"
      mode: "0600"
      owner: "{{ access_uid | string }}"
    - path: /etc/ssh/ssh_config.d/dcsuite.conf
      content: |
        Match localuser {{ access_user }} host {{ (access_members | map(attribute='name')) | join(',') }}
          IdentityFile /etc/ssh/cluster_key
    - path: /etc/ssh/ssh_known_hosts
      content: "{{ lookup('dcsuite.metal.rendered', 'known_hosts.j2') }}"
  commands:
    - [systemd-sysusers, /etc/sysusers.d/dcsuite.conf]
    - [mkhomedir_helper, "{{ access_user }}", "0027"]
    - [sh, -c, "{{ lookup('ansible.builtin.file', 'allow-containers.sh') }}", allow-containers, "{{ access_user }}"]
    - [sh, -c, "{{ lookup('ansible.builtin.file', 'no-penalties.sh') }}"]
    - [sh, -c, "systemctl kill --signal=HUP systemd-logind || true"] # which makes it read its settings, if it runs
  conditions:
    the login user exists: id {{ access_user | quote }}
