"""A private certificate authority, made as many utilities' were: with no key usage."""

import ssl
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.servers import program


@dataclass(frozen=True)
class Authority:
    certificate: Path
    server_pem: Path
    """A certificate that it signed for 127.0.0.1, with its key."""

    def server_context(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.server_pem)
        return context


def make_authority(folder):
    def request(options):
        usual = "req -x509 -config empty -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
        command = [program("openssl"), *usual.split(), *options.split()]
        subprocess.run(command, check=True, capture_output=True, cwd=folder)

    (folder / "empty").touch()
    request("-subj /CN=Grid -addext basicConstraints=CA:TRUE -keyout ca.key -out ca.pem")
    request(
        "-subj /CN=server -addext subjectAltName=IP:127.0.0.1 -CA ca.pem -CAkey ca.key "
        "-keyout server.pem -out server.pem"
    )
    return Authority(folder / "ca.pem", folder / "server.pem")


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return make_authority(tmp_path_factory.mktemp("tls"))
