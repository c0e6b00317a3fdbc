---
nodes:
  vars:
    lab_dir: "{{ lookup('ansible.builtin.env', 'DCS_MOLECULE_DIR') }}"
    examples: "{{ lab_dir }}/examples" # NAME.yml is the example in that role's README, or in that module's docs
    key_dir: "{{ lab_dir }}/keys"
    cluster_ssh_keys: ["{{ lookup('dcsuite.metal.stored_key', key_dir ~ '/visitor').public }}"]
    software_url: http://10.77.0.1:8701/software
    jupyter_token: a-token-for-jupyter
    ray_token: a-token-for-ray
    node_address: 10.128.0.{{ node_number }}
    node_group: gpu
    node_gpu_count: 4
  hosts:
    gpu-1: {ansible_host: 10.77.0.11, node_number: 1}
    gpu-2: {ansible_host: 10.77.0.12, node_number: 2}

head:
  hosts:
    gpu-1:
