# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
name: program
short_description: A Python package, as the files that install it in /usr/local/lib
description: For M(dcsuite.metal.node_config). Nothing in the package is read as Jinja.
author: [DC Suite maintainers]
options:
  _terms:
    description: The package's directory.
    required: true
"""

EXAMPLES = r"""
files: "{{ query('dcsuite.metal.program', role_path ~ '/files/my_package') }}"
"""

RETURN = r"""
_raw:
  description: The path and content of each of its modules.
  type: list
  elements: dict
"""

from pathlib import Path
from typing import Any

from ansible.plugins.lookup import LookupBase


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **_: Any) -> list[dict[str, str]]:
        return [
            {"path": f"/usr/local/lib/{package.name}/{module.name}", "content": module.read_text()}
            for package in map(Path, terms)
            for module in sorted(package.glob("*.py"))
        ]
