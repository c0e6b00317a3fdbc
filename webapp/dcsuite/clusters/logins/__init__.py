"""An account for each person who may use a cluster: who they are, and keeping its nodes in line with that."""
