---
galaxy_info:
  standalone: false
  description: Install and run Caddy as the proxy of published ports
