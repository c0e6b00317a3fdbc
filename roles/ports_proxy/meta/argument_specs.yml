---
argument_specs:
  main:
    short_description: Install and run Caddy as the proxy of published ports
    description: Run it on the host of the role control_plane, after that role has been given a ports_domain.
    options:
      ports_proxy_domain:
        type: str
        description: The setting ports_domain. By default it is taken from control_plane_settings, as the next two are.
      ports_proxy_https_port:
        type: int
        description: The setting ports_https_port.
      ports_proxy_socket_dir:
        type: str
        description: The setting ports_socket_dir.
      ports_proxy_address:
        type: str
        default: ""
        description: The host's address on which the proxy listens, or several with spaces between. By default all.
      ports_proxy_http_port:
        type: int
        default: 80
        description: It redirects to HTTPS, and answers an ACME server's challenges.
      ports_proxy_tls_cert_file:
        type: str
        default: ""
        description: A wildcard certificate for the domain, on the controller, with the whole chain.
      ports_proxy_tls_key_file:
        type: str
        default: ""
        description: On the controller. It may be encrypted with Ansible Vault.
      ports_proxy_acme_url:
        type: str
        default: ""
        description: Instead of a wildcard certificate, the directory of an ACME server. Giving it accepts its terms.
      ports_proxy_acme_email:
        type: str
        default: ""
        description: The contact of the ACME account.
      ports_proxy_acme_ca_file:
        type: str
        default: ""
        description: On the controller. It verifies the ACME server, in place of the host's CAs.
      ports_proxy_ask_port:
        type: int
        default: 8702
        description: With ACME, a free port on loopback, through which Caddy asks whether a name may have a certificate.
