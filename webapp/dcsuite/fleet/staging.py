"""A staged disk holds an image and keys of its own, and has never been booted. Its next cluster needs one boot."""

from ..images.models import DEPRECATED, STABLE, Image
from .models import Profile


def wanted_image(profile: Profile) -> Image | None:
    """Return the image that the profile's idle nodes should hold: the STABLE one, or before there is one the newest."""
    usable = Image.select().where(Image.name == profile.image, Image.state != DEPRECATED)
    return usable.order_by((Image.state == STABLE).desc(), Image.created_at.desc()).first()
