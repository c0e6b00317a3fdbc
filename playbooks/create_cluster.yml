---
- name: Write the image to each node and boot it
  ansible.builtin.import_playbook: provision.yml

- name: Put the nodes' ports into the cluster's network
  ansible.builtin.import_playbook: attach.yml

- name: Join the nodes into a cluster
  ansible.builtin.import_playbook: configure.yml

- name: Run the cluster's init script
  ansible.builtin.import_playbook: init_script.yml

- name: Check the cluster
  ansible.builtin.import_playbook: check.yml
