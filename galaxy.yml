---
namespace: dcsuite
name: metal
version: 0.1.0
readme: README.md
authors: [DC Suite maintainers]
description: Turn bare-metal GPU servers into checked Slurm clusters, and erase them on release.
license: [GPL-3.0-or-later]
repository: https://dcsuite.example/metal
tags: [infrastructure, linux, redfish, slurm, gpu]
build_ignore:
  - ".*"
  - "*.tar.gz"
  - awx/collections # a link into the checkout
  - benchmarks
  - constraints.txt
  - dist
  - lab
  - molecule # its scenarios need the lab
  - pyproject.toml
  - run
  - webapp
  # Of the tests, only what ansible-test reads stays: config.yml and sanity.
  - tests/[!cs]*
  - tests/conftest.py
  - tests/simulated
  - tests/support
