---
galaxy_info:
  standalone: false
  description: Attach volumes to a node, and detach all others
