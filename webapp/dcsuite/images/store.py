"""Where an image's disk is kept: in its directory, or in S3-compatible storage. The manifest stays in the directory."""

import json
import os
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..core import site
from ..core.errors import DcsError
from .models import Image

LONGEST_URL_SECONDS = 7 * 86400  # that S3 signs


@contextmanager
def _client(url: str) -> Iterator[Any]:
    import boto3  # slow to import, and most sites do without
    import botocore.config
    import botocore.exceptions

    settings = site.settings
    if not settings.s3_access_key_id:
        raise DcsError("the image is in object storage, and the s3 settings are gone")
    # Not every compatible store knows the newer checksums, or has a DNS name for each bucket.
    # Left to choose, botocore signs URLs for AWS's global host, which newer regions do not serve.
    is_a_host_name = not url and re.fullmatch(r"[a-z0-9-]{3,63}", settings.s3_bucket)
    ca_path = settings.s3_ca_path or os.environ.get("AWS_CA_BUNDLE") or ssl.get_default_verify_paths().cafile
    config = botocore.config.Config(
        signature_version="s3v4",
        s3={"addressing_style": "virtual" if is_a_host_name else "path"},
        request_checksum_calculation="when_required",
        retries={"max_attempts": 2},
    )
    keys = settings.s3_access_key_id, settings.s3_secret_access_key
    try:
        session = boto3.Session(*keys, region_name=settings.s3_region)
        yield session.client("s3", endpoint_url=url or None, verify=ca_path, config=config)
    except (botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError, boto3.exceptions.Boto3Error) as error:
        raise DcsError(f"object storage: {error}") from None


def manifest_of(directory: Path) -> dict[str, Any]:
    return dict(json.loads((directory / "manifest.json").read_text()))


def _key(directory: Path) -> str:
    return f"images/{directory.name}/disk.raw.zst"


def upload(directory: Path) -> str | None:
    """Return the bucket, if the site has one."""
    bucket = site.settings.s3_bucket
    if not bucket:
        return None
    manifest = manifest_of(directory)
    with _client(site.settings.s3_url) as client:
        client.upload_file(str(directory / manifest["file"]), bucket, _key(directory))
        if client.head_object(Bucket=bucket, Key=_key(directory))["ContentLength"] != manifest["size_bytes"]:
            raise DcsError("object storage did not keep the whole image")
    return bucket


def require_bucket() -> None:
    with _client(site.settings.s3_url) as client:
        client.head_bucket(Bucket=site.settings.s3_bucket)


def discard(directory: Path, bucket: str) -> None:
    with _client(site.settings.s3_url) as client:
        client.delete_object(Bucket=bucket, Key=_key(directory))


def download(directory: Path, bucket: str, target: Path) -> None:
    """The target appears only when it is whole."""
    with _client(site.settings.s3_url) as client:
        client.download_file(bucket, _key(directory), str(target))


def expiring_url(directory: Path, bucket: str, seconds: float) -> str:
    with _client(site.settings.s3_node_url or site.settings.s3_url) as client:
        wanted = {"Bucket": bucket, "Key": _key(directory)}
        return str(client.generate_presigned_url("get_object", wanted, min(int(seconds), LONGEST_URL_SECONDS)))


def sources(images: set[Image], seconds: float) -> dict[Image, dict[str, Any]]:
    """The playbooks' variables for each image, good for that long."""
    return {
        image: {
            "node_image_dir": image.directory,
            "node_image_url": image.bucket and expiring_url(image.directory, image.bucket, seconds),
        }
        for image in images
    }
