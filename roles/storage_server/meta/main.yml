---
galaxy_info:
  standalone: false
  description: Turn a Debian host with spare disks into a server for volumes
