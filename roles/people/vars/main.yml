---
__people_is_worker: "{{ people_follow_jobs | bool and not people_is_head | bool }}"
__people_hosts: "{{ people_members | map(attribute='name') }}"

# The options of node_config. They are rendered once for the head node, and once for all others.
__people_config:
  name: people
  files:
    # Keys in a person's home do not count, or a key that was withdrawn could leave another behind.
    - path: /etc/ssh/sshd_config.d/20-dcsuite-people.conf
      content: |
        HostbasedUsesNameFromPacketOnly yes
        Match Group dcs-users,dcs-admins
          AuthorizedKeysFile /etc/ssh/authorized_keys/%u
        Match Group dcs-users,dcs-admins Address {{ people_subnet }}
          HostbasedAuthentication yes
    - {path: /etc/ssh/shosts.equiv, content: "{{ __people_hosts | join('\n') }}\n"}
    - path: /etc/ssh/ssh_config.d/dcsuite-people.conf
      content: |
        EnableSSHKeysign yes
        Match host {{ __people_hosts | join(',') }}
          HostbasedAuthentication yes
  commands:
    - [sh, -c, "{{ lookup('ansible.builtin.file', 'follow-jobs.sh') }}", follow-jobs, "{{ 'yes' if __people_is_worker else 'no' }}"]
    - [systemctl, try-reload-or-restart, ssh.service]
    - "{{ ['chmod', '1777', '/shared'] if people_is_head | bool else ['true'] }}"
