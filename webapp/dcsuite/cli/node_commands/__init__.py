"""Each command that a module here defines is one of `dcs node`."""
