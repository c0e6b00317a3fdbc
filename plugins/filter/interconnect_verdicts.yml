---
DOCUMENTATION:
  name: interconnect_verdicts
  short_description: Judge each node from the peers that each reached
  description: A node that reaches nobody while others reach each other has a hardware fault.
  author: [DC Suite maintainers]
  options:
    _input: {description: For each node the names that it reached., type: dict, required: true}
    asked: {description: For each node the names that it tried. By default all., type: dict}
EXAMPLES: |
  result: "{{ {'a': ['b'], 'b': ['a']} | dcsuite.metal.interconnect_verdicts }}"
RETURN:
  _value: {description: For each node the verdict and the findings., type: dict}
