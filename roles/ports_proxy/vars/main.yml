---
__ports_proxy_dir: /etc/dcsuite-proxy
__ports_proxy_files:
  tls.crt: "{{ ports_proxy_tls_cert_file }}"
  tls.key: "{{ ports_proxy_tls_key_file }}"
  acme-ca.crt: "{{ ports_proxy_acme_ca_file }}"
