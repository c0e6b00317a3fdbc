---
galaxy_info:
  standalone: false
  description: Give each person an account on the nodes
