---
- name: Publish a port
  hosts: localhost
  gather_facts: false
  vars_files: [vars/answers.yml]
  vars:
    __more_names: [port_name, port_number, port_node, port_access, port_networks, port_state]
  tasks:
    - name: Check the answers
      ansible.builtin.import_tasks: tasks/check_answers.yml

    - name: Find the cluster
      ansible.builtin.import_tasks: tasks/find_cluster.yml

    - name: Publish, change or remove the port
      dcsuite.metal.published_port:
        cluster: "{{ __cluster.id }}"
        name: "{{ __text.port_name }}"
        state: "{{ 'absent' if __text.port_state == 'removed' else 'present' }}"
        is_enabled: "{{ __text.port_state != 'disabled' }}"
        port: "{{ __text.port_number or omit }}"
        node: "{{ __text.port_node or omit }}"
        access: "{{ __text.port_access or omit }}"
        allowed_networks: "{{ __text.port_networks | replace(',', ' ') | split or omit }}"
      register: __done

    - name: Return its address
      ansible.builtin.set_stats:
        data:
          dcs_cluster_id: "{{ __cluster.id }}"
          dcs_port_url: "{{ __done.published_port.url | default(none) }}"
