---
- name: Keep pods off the nodes that are out for planned work
  when: __kubernetes_is_head
  environment: {KUBECONFIG: /etc/kubernetes/super-admin.conf}
  block:
    - name: Cordon them, and let go of those that are back
      ansible.builtin.script:
        cmd: cordon.py --cause=maintenance {{ template_out | map('quote') | join(' ') }}
      register: __kubernetes_cordoned
      changed_when: __kubernetes_cordoned.stdout is search('patched')

    - name: Move the pods away
      ansible.builtin.command:
        cmd: >-
          kubectl drain --ignore-daemonsets --delete-emptydir-data --force
          --timeout={{ template_drain_seconds }}s {{ template_to_empty | map('quote') | join(' ') }}
      when: template_to_empty | length > 0
      changed_when: true
