"""Runs the provider as a plugin: the socket, the handshake, and how the process ends.

`tf.runner` is not used, since it drops the calls that are under way when tofu is interrupted. A cluster that was
being created would then never reach the state.
"""

import base64
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from typing import Any

import grpc
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from tf.gen import grpc_controller_pb2, grpc_controller_pb2_grpc, grpc_stdio_pb2_grpc, tfplugin_pb2_grpc

from .protocol import Servicer
from .provider import Provider

_MOST_CALLS = 512  # at a time. A call that waits holds its thread, and the call to stop must still find one


class _Controller(grpc_controller_pb2_grpc.GRPCControllerServicer):
    def __init__(self) -> None:
        self.shut_down = threading.Event()

    def Shutdown(self, request: Any, context: Any) -> Any:
        self.shut_down.set()
        return grpc_controller_pb2.Empty()


class _NoOutput(grpc_stdio_pb2_grpc.GRPCStdioServicer):
    def StreamStdio(self, request: Any, context: Any) -> Iterator[Any]:
        return iter(())


def _new_certificate() -> tuple[x509.Certificate, bytes]:
    """Return the certificate that tofu pins, and its key. Both last as long as this process."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "localhost")])
    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(
        issuer_name=name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - timedelta(days=1),
        not_valid_after=now + timedelta(days=366),
    )
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return builder.sign(key, hashes.SHA256()), key.private_bytes(*form)


def _listen(server: grpc.Server, socket_path: str) -> None:
    """Start the server, and tell tofu where it is."""
    certificate, key = _new_certificate()
    credentials = grpc.ssl_server_credentials([(key, certificate.public_bytes(serialization.Encoding.PEM))])
    server.add_secure_port(f"unix:{socket_path}", credentials)
    server.start()
    pinned = base64.b64encode(certificate.public_bytes(serialization.Encoding.DER)).decode().rstrip("=")
    print(f"1|6|unix|{socket_path}|grpc|{pinned}", flush=True)


def serve() -> None:
    """Answer tofu's calls until it ends the plugin, or has died."""
    if "TF_PLUGIN_MAGIC_COOKIE" not in os.environ:
        sys.exit("This is a plugin, which tofu or terraform starts by itself.")
    parent_id = os.getppid()
    provider = Provider()
    controller = _Controller()
    server = grpc.server(ThreadPoolExecutor(_MOST_CALLS))
    tfplugin_pb2_grpc.add_ProviderServicer_to_server(Servicer(provider), server)
    grpc_controller_pb2_grpc.add_GRPCControllerServicer_to_server(controller, server)
    grpc_stdio_pb2_grpc.add_GRPCStdioServicer_to_server(_NoOutput(), server)

    # A terminal or a CI runner signals the whole process group. tofu gets the signal too, and calls StopProvider.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)

    # Whoever can connect acts with the user's token. So the socket and its directory are for this user only.
    os.umask(0o077)
    with tempfile.TemporaryDirectory(prefix="dcs-") as directory:
        _listen(server, f"{directory}/plugin")
        while os.getppid() == parent_id and not controller.shut_down.wait(0.5):
            pass
        provider.stopping.set()
        server.stop(grace=1).wait()
