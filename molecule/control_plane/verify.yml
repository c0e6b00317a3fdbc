---
- name: Look at the hosts
  hosts: control_plane
  gather_facts: false
  tasks:
    - name: Expect unprivileged services that the doctor passes, also after a restore
      ansible.builtin.import_tasks: ../expect.yml
      vars:
        expectations:
          - name: each unit runs, and not as root
            run: systemctl show --value -p User -p ActiveState 'dcsuite*.service' | sort | uniq -c | grep '[a-z]'
            prints: "{{ control_plane_workers + 4 }} active {{ control_plane_workers + 3 }} dcsuite 1 dcsuite-proxy"
          - name: it starts at boot
            run: systemctl is-enabled dcsuite.target
            prints: enabled
          - name: others cannot read its secrets
            run: stat -c '%a %U %G' /etc/dcsuite/dcsuite.toml /etc/dcsuite/tls.key /var/lib/dcsuite
            prints: 640 root dcsuite 640 root dcsuite 700 dcsuite dcsuite
          - name: the doctor finds the database
            run: dcs doctor --query '[0].detail' | grep -o '{{ database_name }}'
            prints: "{{ database_name }}"
          - name: the doctor reaches the gate through the proxy
            run: dcs doctor --query "[?check=='published ports'] | [0].result"
            prints: ok
          - name: only the proxy can ask the gate, and Caddy's own service cannot start
            run: stat -c '%a %U %G' /run/dcsuite-ports; systemctl is-enabled caddy || true
            prints: 750 dcsuite dcsuite-ports masked
          - name: the proxy listens on its two ports, and has no admin endpoint
            run: ss -Hltunp | grep -c caddy
            prints: "2"
          - name: root can rotate the key
            run: dcs rotate-key | grep -o 'a new key'; find /var/lib/dcsuite ! -user dcsuite
            prints: a new key
          - name: a backup goes back in, as the runbook says
            run: |
              dcs backup /root/backup.zip >/dev/null
              systemctl stop dcsuite.target 'dcsuite*.service'
              mv /var/lib/dcsuite /var/lib/dcsuite.old
              install -d -o dcsuite -g dcsuite -m 700 /var/lib/dcsuite
              if [ {{ control_plane_database }} = postgresql ]; then
                cd / && runuser -u postgres -- psql -qc 'DROP DATABASE dcsuite' -c 'CREATE DATABASE dcsuite OWNER dcsuite'
              fi
              dcs restore /root/backup.zip | grep -o paused
              systemctl start dcsuite.target
              find /var/lib/dcsuite ! -user dcsuite
            prints: paused
