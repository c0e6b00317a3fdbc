---
volumes_attached: []
