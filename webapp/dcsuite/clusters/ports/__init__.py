"""Published ports: a web server on a cluster's node, reached as https://NAME-CLUSTER.DOMAIN.

This package has the records and the decisions. `dcsuite.gate` applies them to each request that the proxy gets.

What must stay true:
- A host name holds its cluster's id, which no other cluster ever gets. So what a browser keeps for it stays with one
  cluster.
- A port names a place in its cluster, and never an address. Only that cluster's key logs in there, and only to the
  host key of its present member.
- A pass opens one port, for as long as the sign-in lasts from which it came. Rights are read anew all the while.
"""
