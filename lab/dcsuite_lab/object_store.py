"""A real S3-compatible store on loopback: SeaweedFS."""

import json
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import boto3
import botocore.config
import botocore.exceptions

from ansible_collections.dcsuite.metal.plugins.module_utils.waiting import attempts

from . import processes
from .ports import free_ports

PROGRAM = shutil.which("weed")


@contextmanager
def object_store(directory: Path, port: int) -> Iterator[dict[str, str]]:
    """Yield the settings for an empty bucket."""
    key = "lab"
    secret = secrets.token_hex(16)
    url = f"http://127.0.0.1:{port}"
    identity = {"name": "lab", "credentials": [{"accessKey": key, "secretKey": secret}], "actions": ["Admin"]}
    directory.mkdir()
    (directory / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")] + [
        "s3.port.grpc"
    ]
    ports = [f"-{name}={free}" for name, free in zip(names, free_ports(len(names)), strict=True)]
    command = [
        str(PROGRAM),
        "server",
        "-dir=.",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        "-master.telemetry=false",
        *ports,
    ]
    command += ["-s3", f"-s3.port={port}", "-s3.port.iceberg=0", "-s3.config=s3.json", "-master.volumeSizeLimitMB=1024"]
    server = processes.start([*command, "-volume.max=32", "-volume.preStopSeconds=0"], directory / "log", cwd=directory)
    try:
        direct = botocore.config.Config(proxies={}, retries={"max_attempts": 0})
        client = boto3.Session(key, secret, region_name="us-east-1").client("s3", endpoint_url=url, config=direct)
        for _ in attempts(120, longest_pause=0.5):
            with suppress(botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError):
                client.create_bucket(Bucket="artifacts")
                break
        else:
            raise OSError(f"SeaweedFS did not start; see {directory / 'log'}")
        yield {"s3_bucket": "artifacts", "s3_url": url, "s3_access_key_id": key, "s3_secret_access_key": secret}
    finally:
        server.kill()
        server.wait()
