---
- name: Record that the image is written
  dcsuite.metal.machine_record:
    update: {provisioned: true, staged: null}

- name: Finish
  ansible.builtin.import_tasks: finish.yml

- name: End the play for this host
  ansible.builtin.meta: end_host
