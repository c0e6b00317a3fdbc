---
- name: Require a domain, and one source of certificates
  ansible.builtin.assert:
    that:
      - ports_proxy_domain is truthy
      - ports_proxy_tls_cert_file is truthy == ports_proxy_tls_key_file is truthy
      - ports_proxy_tls_cert_file is truthy != ports_proxy_acme_url is truthy
    fail_msg: Set ports_domain, and give either a wildcard certificate with its key, or ports_proxy_acme_url.
    quiet: true

- name: Wait for the gate, which the role control_plane starts once it has a ports_domain
  ansible.builtin.wait_for:
    path: "{{ ports_proxy_socket_dir }}/gate"
    timeout: 120

- name: Install the program
  ansible.builtin.import_tasks: install.yml

- name: Configure and start it
  ansible.builtin.import_tasks: run.yml
