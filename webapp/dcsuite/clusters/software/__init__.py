"""What runs on a cluster: its configuration, its scheduler, its storage and its templates."""
