---
isolation_state: attached
isolation_switches: {}
isolation_requires_links: true
