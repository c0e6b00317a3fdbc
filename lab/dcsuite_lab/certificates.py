"""The lab's own CA, and the loopback certificate that its BMCs show."""

import datetime
import ipaddress
import ssl
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM


class Certificates:
    def __init__(self, directory: Path) -> None:
        self.ca_path = directory / "ca.pem"
        self._server_path = directory / "bmc.pem"
        if not self.ca_path.exists():
            directory.mkdir(parents=True, exist_ok=True)
            self._issue()
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(self._server_path)
        certificate = x509.load_pem_x509_certificate(self._server_path.read_bytes())
        self.fingerprint = certificate.fingerprint(hashes.SHA256()).hex()

    def _issue(self) -> None:
        ca_key = ec.generate_private_key(ec.SECP256R1())
        key = ec.generate_private_key(ec.SECP256R1())
        now = datetime.datetime.now(datetime.UTC)

        def sign(name: str, subject_key: ec.EllipticCurvePrivateKey, *extensions: x509.ExtensionType) -> bytes:
            builder = x509.CertificateBuilder(
                issuer_name=x509.Name.from_rfc4514_string("CN=DC Suite lab CA"),
                subject_name=x509.Name.from_rfc4514_string(f"CN={name}"),
                public_key=subject_key.public_key(),
                serial_number=x509.random_serial_number(),
                not_valid_before=now - datetime.timedelta(days=1),
                not_valid_after=now + datetime.timedelta(days=3650),
            )
            identifiers = (
                x509.SubjectKeyIdentifier.from_public_key(subject_key.public_key()),
                x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()),
            )
            for extension in (*extensions, *identifiers):
                builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
            return builder.sign(ca_key, hashes.SHA256()).public_bytes(PEM)

        names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(a)) for a in ("127.0.0.1", "::1")])
        private = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        self._server_path.touch(mode=0o600)
        self._server_path.write_bytes(sign("lab BMC", key, names) + private)
        signs_certificates = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        self.ca_path.write_bytes(sign("DC Suite lab CA", ca_key, x509.BasicConstraints(True, 0), signs_certificates))
