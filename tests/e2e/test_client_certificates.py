"""`client_cert` and `client_key`, for Jolokia and for the OpenWire port."""

import subprocess
from contextlib import ExitStack

import pytest

from lab import Lab, Options
from lab.brokerxml import KEY_STORE_PASSWORD
from ssh_site import Site, teapot


def openssl(directory, words):
    subprocess.run(["openssl", *words.split()], cwd=directory, capture_output=True, check=True)


@pytest.fixture
def files(tmp_path):
    for name in ("me", "other"):
        openssl(tmp_path, "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
                          f"-subj /CN={name} -keyout {name}.key -out {name}.pem")
    return tmp_path


def test_jolokia(amqtop, files):
    openssl(files, "pkey -in me.key -aes128 -passout pass:word -out locked.key")
    openssl(files, "pkcs12 -export -in me.pem -inkey me.key -passout pass:word -out me.p12")
    both = (files / "me.key").read_text() + (files / "me.pem").read_text()
    (files / "both.pem").write_bytes(b"\xef\xbb\xbf" + both.replace("\n", "\r\n").encode())
    with ExitStack() as stack:
        site = Site(amqtop, files, stack)
        port = stack.enter_context(teapot(files, clients=files / "me.pem"))
        for cert, key, expected in [
                ("me.pem", "me.key", "418"),
                ("both.pem", None, "418"),
                (None, None, "set `client_cert`"),
                ("other.pem", "other.key", " `client_cert`"),
                ("me.pem", "other.key", "is not that of the first certificate"),
                ("me.pem", None, "has no PEM private key"),
                ("me.pem", "locked.key", "is encrypted"),
                ("me.p12", None, "convert a PKCS#12 key store"),
                ("me.pem", "absent", "cannot read `client_key`")]:
            status = site.status(None, ssh="local", jolokia=f"https://localhost:{port}/",
                                 ca_file="ca.pem", client_cert=cert, client_key=key)
            assert expected in "\n".join(status["brokers"][0]["evidence"])


@pytest.mark.long
def test_openwire(amqtop, files):
    with Lab(Options(openwire_scheme="ssl", openwire_options="&needClientAuth=true"),
             start=False) as lab:
        broker = lab.a.broker
        subprocess.run(["keytool", "-importcert", "-noprompt", "-file", files / "me.pem",
                        "-keystore", broker.dir / "conf/clients.p12", "-storepass",
                        KEY_STORE_PASSWORD], capture_output=True, check=True)
        broker.xml.write_text(broker.xml.read_text().replace("keyStoreType=", (
            'trustStore="file:${activemq.conf}/clients.p12" trustStoreType="PKCS12" '
            f'trustStorePassword="{KEY_STORE_PASSWORD}" keyStoreType=')))
        broker.start()

        def canary(name, via):
            keys = {"client_cert": files / f"{name}.pem", "client_key": files / f"{name}.key"}
            return amqtop.act(lab.config(allow="canary", ca_file=broker.dir / "conf/broker.pem",
                                         transport_via=via, **(keys if name else {})), "canary")

        for via in ("ssh", "direct"):
            done = canary("me", via)
            assert done.code == 0 and done.json["canary"]["address"].startswith("ssl://"), done
            for name, cause in [(None, "needs a client certificate"),
                                ("other", "does not trust `client_cert`")]:
                refused = canary(name, via)
                assert refused.code == 2 and cause in refused.json["error"], refused
