"""Permissions, and the roles that bundle them."""

from .models import Role

_AT_ANY_SCOPE = {
    "cluster:read": "See clusters and volumes, with their operations, jobs and reports",
    "cluster:write": "Create, change, use and delete clusters and volumes",
    "cluster:login": "Have an account on clusters with logins, and run jobs as it",
    "cluster:sudo": "Have an account with sudo on clusters with logins",
    "telemetry:read": "See clusters' metrics, logs and usage",
    "profile:read": "See profiles and their availability",
    "image:read": "See images",
    "template:read": "See and download templates",
    "template:write": "Upload private templates; for the whole installation, global ones",
    "billing:read": "See costs and rates",
    "billing:write": "Choose the billing currency; for the whole installation, enter rates",
    "tenancy:read": "See organizations, tenants and quotas",
    "tenancy:write": "Add tenants and set the identity provider; for the whole installation, add organizations",
    "grant:read": "See people, service accounts and grants",
    "grant:write": "Manage service accounts, and grant what one holds; for the whole installation, add roles",
    "audit:read": "See audit events",
}
_FOR_THE_INSTALLATION = {
    "baremetal:read": "See machines, nodes and burn-ins",
    "baremetal:write": "Change machines, nodes and profiles",
    "image:write": "Build, burn in and promote images, which runs code as root",
    "quota:write": "Set quotas",
    "reservation:write": "Promise nodes to tenants, and change or cancel such reservations",
    "mount:write": "Give tenants external storage",
    "metrics:read": "Scrape the control plane, and list the nodes to scrape",
}
PERMISSIONS = _AT_ANY_SCOPE | _FOR_THE_INSTALLATION
INSTALLATION_ONLY = frozenset(_FOR_THE_INSTALLATION)
SELF = "self"  # one's own tokens and keys: anyone who has signed in

ADMIN = "installation_admin"
ORGANIZATION_ADMIN = "organization_admin"
_CATALOGUE = {"profile:read", "image:read"}
_USE = {"cluster:read", "cluster:write", "telemetry:read", "billing:read", "tenancy:read"}
_USE |= {"template:read", "template:write"}
_ANYWHERE = ("installation", "organization", "tenant")
# Each with the kinds of scope at which it can be granted.
BUILT_IN: dict[str, tuple[set[str], tuple[str, ...]]] = {
    ADMIN: (set(PERMISSIONS), ("installation",)),
    "fleet_operator": (
        _CATALOGUE | {"baremetal:read", "baremetal:write", "image:write", "metrics:read"},
        ("installation",),
    ),
    "monitoring": ({"metrics:read"}, ("installation",)),
    ORGANIZATION_ADMIN: (set(PERMISSIONS) - INSTALLATION_ONLY, ("organization",)),
    "tenant_user": (_CATALOGUE | _USE, ("organization", "tenant")),
    "tenant_admin": (_CATALOGUE | _USE | {"cluster:login", "cluster:sudo"}, ("organization", "tenant")),
    "cluster_user": (_CATALOGUE | {"cluster:read", "cluster:login", "telemetry:read"}, ("organization", "tenant")),
    "read_only": ({name for name in PERMISSIONS if name.endswith(":read")}, _ANYWHERE),
}


# A site may have made a role of such a name before it was built in, and then keeps its own.
_ADDED_LATER = ("tenant_admin", "cluster_user")


def is_built_in(name: str) -> bool:
    return name in BUILT_IN and not (name in _ADDED_LATER and Role.get_or_none(name=name))


def definition(name: str) -> tuple[set[str], tuple[str, ...]] | None:
    if is_built_in(name):
        return BUILT_IN[name]
    role = Role.get_or_none(name=name)
    return (set(role.permissions), _ANYWHERE) if role else None


def permissions_of(name: str, scope_kind: str) -> set[str]:
    permissions, _ = definition(name) or (set(), ())
    return permissions if scope_kind == "installation" else permissions - INSTALLATION_ONLY
