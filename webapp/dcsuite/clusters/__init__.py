"""Clusters: nodes from the fleet, imaged and wired together for a tenant.

Who owns what:
- A `Cluster` and its `NodeGroup`s say what is wanted. A `Member` is one node's place in it, and says what that node
  has: its image, and the version of the cluster's configuration.
- `plan` compares the two and names the actions. It is pure; the steps only carry its actions out.
- The fleet owns the machines. This package reaches it only through `fleet.driver`, and knows a node as a `HeldNode`.

`requests` and `lifetime` create and delete a cluster. The packages `forming`, `changing`, `software`, `volumes`,
`logins`, `ports`, `health` and `jobs` have the rest.

What must stay true:
- One operation at a time changes a cluster. Only a delete goes ahead, and it releases the nodes as it is accepted.
  Re-imaging gives way to repairs, and what withdraws a person's access runs beside everything.
- Every member is a node that the cluster holds, and the reverse. Both change in one transaction.
- A change to a cluster in use is done whole, or the cluster is put back as it was. Re-imaging goes node by node.
- Two members share a name and an address only while one succeeds the other as the head node.
- A tenant is root on its nodes. What they report is data, and no secret of another cluster or of a BMC reaches them.
"""
