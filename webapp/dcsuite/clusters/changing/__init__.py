"""Changes to a cluster that is in use: its size, its nodes, its power and its keys."""
