"""A cluster's jobs, through Slurm on its head node."""
