"""A cluster's volumes: those that it lives on, those that are attached to it, and which node may reach each."""
