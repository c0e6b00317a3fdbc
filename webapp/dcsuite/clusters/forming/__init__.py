"""Turning free nodes into members: where they come from, which addresses they get, and the steps that they take."""
