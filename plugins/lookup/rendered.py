# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
name: rendered
short_description: Render a role's template without copying the variables
description:
  - The lookup P(ansible.builtin.template#lookup) first copies all variables. Some of them list all nodes, so
    each node's cost would grow with the size of its cluster.
  - The template cannot include others, and gets no variables about itself.
author: [DC Suite maintainers]
options:
  _terms:
    description: Files in the templates directory.
    required: true
"""

EXAMPLES = r"""
motd: "{{ lookup('dcsuite.metal.rendered', 'motd.j2') }}"
"""

RETURN = r"""
_raw:
  description: The text of each.
  type: list
"""

from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase
from ansible.template import trust_as_template


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **options: Any) -> list[Any]:
        return [self._render(term, variables) for term in terms]

    def _render(self, name: str, variables: Any) -> Any:
        path = self.find_file_in_search_path(variables, "templates", name)
        if not path:
            raise AnsibleError(f"there is no template {name}")
        return self._templar.template(trust_as_template(Path(path).read_text("utf-8")), escape_backslashes=False)
