---
- name: Look at the nodes themselves
  hosts: nodes
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Log in
      ansible.builtin.include_tasks: "{{ examples }}/login.yml"

    - name: Run the examples of the modules for any node
      ansible.builtin.include_tasks: "{{ examples }}/{{ item }}.yml"
      loop: [wait_for_boot, hardware_info, gpu_check, node_check, node_config, init_script, rail_info, wiring_info, node_people]

    - name: Run that of the module which drives all nodes
      ansible.builtin.include_tasks: "{{ examples }}/pair_check.yml"
      when: inventory_hostname in groups.head

    - name: Run those of the modules for Slurm's head node
      ansible.builtin.include_tasks: "{{ examples }}/{{ item }}.yml"
      loop: [slurm_trial, slurm_limits, slurm_hold, slurm_maintenance]
      when: inventory_hostname in groups.head

    - name: Compare what they found
      ansible.builtin.assert:
        that:
          - gpus.verdict == node.checks.nccl.verdict == hostvars['gpu-1'].pairs.nodes[inventory_hostname].interconnect.verdict == 'pass'
          - host.hardware.memory_gib > 0
        quiet: true

    - name: Use the cluster
      ansible.builtin.import_tasks: ../expect.yml
      vars:
        peer: gpu-{{ 3 - node_number }}
        expectations:
          - name: The login is root's, on this node
            run: id -un; hostname
            prints: root {{ inventory_hostname }}
          - name: A member reaches any port of another, by name and from its cluster address
            run: getent hosts {{ peer }}; python3 -c 'import socket; print(socket.create_connection(("{{ peer }}", 8081), 30).getsockname()[0])'
            prints: "{{ hostvars[peer].node_address }} {{ peer }} {{ node_address }}"
          - name: An outsider reaches the opening only
            from: localhost
            run: for port in 8080 8081; do timeout 5 bash -c "true </dev/tcp/{{ outside }}/$port" && echo open || echo $?; done
            prints: open 124
          - name: The user logs in with the given key, goes on to the other node, and has sudo there
            from: localhost
            run: >-
              ssh -F none -i {{ key_dir }}/visitor -oIdentitiesOnly=yes -oBatchMode=yes -oUserKnownHostsFile={{ key_dir }}/known_hosts
              cluster@{{ outside }} ssh -oBatchMode=yes {{ peer }} "'hostname; id -u; sudo -n id -u'"
            prints: "{{ peer }} 2000 0"
          - name: The storage is set to be mounted from the head node, and the wait for that node ends
            run: >-
              systemctl is-enabled shared.mount; systemctl cat shared.mount | grep -E '^(Requires|What|Type)=';
              timeout 120 systemctl start shared-server
            prints: enabled Requires=shared-server.service What=10.128.0.1:/ Type=nfs4
          - name: A job of the user's gets every GPU of both nodes
            run: cd /shared; runuser -u cluster -- srun -N2 --gres=gpu:4 sh -c 'echo $SLURMD_NODENAME $SLURM_STEP_GPUS' | sort
            prints: gpu-1 0,1,2,3 gpu-2 0,1,2,3
          - name: The burn-in ran its job on both nodes, and left nothing behind
            from: gpu-1
            run: sacct -anPX -o JobName,State,NNodes | grep ^dcsuite-check | sort -u; ls -A /shared
            prints: dcsuite-check|COMPLETED|2
          - name: The modules' examples took effect
            run: cat /etc/motd; stat --format=%U /var/cache/models; sacctmgr -nP show qos normal format=MaxTRESPerUser
            prints: Welcome cluster gres/gpu=16
        outside: "{{ hostvars[inventory_hostname].ansible_host }}"

- name: Take a bad node out
  hosts: gpu-2
  gather_facts: false
  tasks:
    # This comes first, since Slurm's health check drains the node by itself once its GPU is broken.
    - name: Run the example that drains a node
      ansible.builtin.include_tasks: "{{ examples }}/slurm_drain.yml"

    - name: Ask Slurm
      ansible.builtin.import_tasks: ../expect.yml
      vars:
        expectations:
          - {name: It is drained, run: sinfo -h -n gpu-2 -o %E, prints: leaving the cluster (DC Suite)}

    - name: Require that the burn-in fails a node with a broken GPU
      block:
        - name: Break a GPU
          ansible.builtin.copy:
            dest: /etc/dcsuite-lab/failed-remap
            content: "2\n"
            mode: "0644"

        - name: Check the node
          ansible.builtin.include_role:
            name: dcsuite.metal.burn_in
          vars:
            burn_in_node_name: gpu-2
            burn_in_head: gpu-2
            burn_in_partition: gpu
            burn_in_partition_hosts: [gpu-2]
            burn_in_user: cluster
            burn_in_gpu_count: 4
            burn_in_has_slurm: false
      rescue:
        - name: Note why it failed
          ansible.builtin.set_fact:
            broken_gpu: "{{ ansible_failed_result.msg }}"

    - name: Require that the login refuses a host with another key
      block:
        - name: Log in
          ansible.builtin.include_role:
            name: dcsuite.metal.login
          vars:
            login_client_key_file: "{{ key_dir }}/admin"
            login_host_public_key: "{{ lookup('dcsuite.metal.stored_key', key_dir ~ '/visitor').public }}"
      rescue:
        - name: Note why it failed
          ansible.builtin.set_fact:
            wrong_key: "{{ ansible_failed_result.msg }}"

    - name: Compare the reasons
      ansible.builtin.assert:
        that:
          - broken_gpu is search('not passed.*remap')
          - wrong_key is search('does not have the host key')
        quiet: true
