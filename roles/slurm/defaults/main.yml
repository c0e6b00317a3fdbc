---
slurm_gpu_count: "{{ node_gpu_count | default(0) }}"
slurm_gpu_model: ""
slurm_timeout_seconds: 180
slurm_absent_nodes: []
slurm_unchecked_nodes: []
slurm_adopts_logins: false
slurm_rack: ""
slurm_fabric_domain: ""
slurm_health_check_seconds: "{{ template_inputs.health_check_seconds | default(15) }}"
slurm_alarm_url: ""
slurm_inactive_seconds: "{{ template_inputs.inactive_seconds | default(180) }}"
slurm_preset: "{{ template_inputs.preset | default('') }}"
slurm_settings: "{{ template_inputs.settings | default([]) }}"
slurm_partitions: "{{ template_inputs.partitions | default([]) }}"
slurm_limits: "{{ template_inputs.limits | default([]) }}"
slurm_user: "{{ template_user | default(cluster_user | default('cluster', true)) }}"

# These serve a copy that is uploaded as a template, and so runs on the head node.
slurm_cluster_name: cluster
slurm_controller: "{{ groups.head[0] }}"
slurm_node_name: "{{ inventory_hostname }}"
slurm_partition: "{{ node_group }}"
slurm_munge_key: "{{ lookup('ansible.builtin.password', '/home/%s/.munge-key' % template_user, length=64) }}"
