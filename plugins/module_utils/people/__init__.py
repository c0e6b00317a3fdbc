"""People's accounts on a cluster's node."""
