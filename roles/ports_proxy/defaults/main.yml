---
ports_proxy_domain: "{{ control_plane_settings.ports_domain | default('') }}"
ports_proxy_https_port: "{{ control_plane_settings.ports_https_port | default(443) }}"
ports_proxy_socket_dir: "{{ control_plane_settings.ports_socket_dir | default('/run/dcsuite-ports') }}"
ports_proxy_address: ""
ports_proxy_http_port: 80
ports_proxy_tls_cert_file: ""
ports_proxy_tls_key_file: ""
ports_proxy_acme_url: ""
ports_proxy_acme_email: ""
ports_proxy_acme_ca_file: ""
ports_proxy_ask_port: 8702
