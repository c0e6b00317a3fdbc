"""What the modules for volumes share."""

from ..module_utils.api import Json, Missing, path
from ..module_utils.errors import MetalError
from .api_action import ApiAction


def find_volume(action: ApiAction, key: str) -> Json | None:
    listed = action.api.every(path("volumes"), tenant_id=action.tenant_id())
    found = [volume for volume in listed if key in (volume["id"], volume["name"])]
    if len(found) > 1:
        raise MetalError(f"several tenants have a volume {key}; give tenant")
    return found[0] if found else None


def require_volume(action: ApiAction, key: str) -> Json:
    found = find_volume(action, key)
    if found is None:
        raise Missing(f"there is no volume {key}")
    return found
