"""The rule of all quotas: a request may not take a tenant or its organization beyond one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..core.errors import Conflict
from .models import Holder, Tenant
from .tenancy import in_words, require_active

Usage = dict[str, int]


def tenant_ids_of(holder: Holder) -> list[str]:
    is_theirs = (Tenant.id if isinstance(holder, Tenant) else Tenant.organization) == holder.id
    return [tenant.id for tenant in Tenant.select(Tenant.id).where(is_theirs)]


def _require_within_quota(holder: Holder, used_before: Usage, used_now: Usage) -> None:
    """A holder that is over its quota already may keep what it has, and gets no more."""
    for kind, used in used_now.items():
        allowed = holder.quota.get(kind)
        if allowed is not None and used > max(allowed, used_before[kind]):
            whose = in_words(holder)
            more = used - used_before[kind]
            text = f"over quota: {whose} may have {allowed} {kind}, has {used_before[kind]}, and this needs {more} more"
            if kind == "storage_gib":
                text += ". Snapshots count, and so do the volumes of deleted clusters until they are erased"
            raise Conflict(text, code="over_quota")


@contextmanager
def within_quota(tenant: Tenant | None, usage: Callable[[Holder], Usage]) -> Iterator[None]:
    """Refuse what the block adds beyond a quota. Use it in the transaction that accepts the request.

    A tenant that is suspended or archived gets nothing, whoever asks.
    """
    if tenant:
        require_active(tenant.scope)
    holders: list[Holder] = [tenant, tenant.organization] if tenant else []
    used_before = [(holder, usage(holder)) for holder in holders if holder.quota]
    yield
    for holder, used in used_before:
        _require_within_quota(holder, used, usage(holder))
