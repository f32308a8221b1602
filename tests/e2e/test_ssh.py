"""The SSH and HTTP links, against real OpenSSH servers. No broker is needed."""

import signal
import socket
import ssl
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from lab import Key, Relay
from ssh_site import SECRET, Site, Terminal, append, trouble_in

both_clients = pytest.mark.parametrize("client", ["libssh2", "openssh"])
USE_OPENSSH = "ssh_client = openssh"


@pytest.fixture
def site(amqtop, tmp_path):
    with ExitStack() as stack:
        yield Site(amqtop, tmp_path, stack)


def jolokia_trouble(status):
    return "\n".join(line for line in status["brokers"][0]["evidence"] if "jolokia" in line.lower())


def logged(server, text):
    return server.log.read_text().count(text)


def keygen(*arguments):
    subprocess.run(["ssh-keygen", "-q", *arguments], capture_output=True, check=True)


# Logging in


@both_clients
def test_an_alias_logs_in_once_for_each_broker_and_leaves_nothing(site, client):
    server = site.sshd(host_key_types=["ecdsa", "ed25519"])
    site.known_hosts.write_text(f"[127.0.0.1]:{server.port} {server.host_keys['ecdsa'].public}\n")
    keygen("-H", "-f", site.known_hosts)
    before = site.known_hosts.read_text()
    site.alias("mq", server, "UpdateHostKeys yes")
    assert site.trouble(client) == ""
    assert logged(server, "Accepted publickey") == 2
    assert site.known_hosts.read_text() == before
    site.assert_nothing_is_left()


@both_clients
def test_ssh_key_and_known_hosts_work_with_awkward_paths(site, client):
    directory = site.dir / "my 100% \"keys\""
    directory.mkdir()
    key = Key.generate(directory / "id")
    server = site.sshd(authorized_keys=[key])
    Path(f"{key.path}.pub").unlink()
    known_hosts = site.known_hosts.rename(directory / "hosts")
    assert site.trouble(client, ssh=server.destination, ssh_key=key.path,
                        known_hosts=known_hosts) == ""


@both_clients
def test_tokens_host_key_alias_and_proxy_command(site, client):
    server = site.sshd()
    site.key.path.rename(site.dir / f"mq-{server.user}")
    site.known_hosts.write_text(f"stable-* {server.host_keys['ed25519'].public}\n")
    (site.dir / "proxy.py").write_text(
        "import os, select, socket, sys\n"
        "s = socket.create_connection((sys.argv[1], int(sys.argv[2])))\n"
        "while data := os.read(fd := select.select([0, s.fileno()], [], [])[0][0], 9999):\n"
        "    os.write(1, data) if fd else s.sendall(data)\n")
    site.alias("mq", server, "HostKeyAlias stable-name",
               f"ProxyCommand {sys.executable} {site.dir}/proxy.py %h %p", key=site.dir / "%n-%r")
    assert site.trouble(client) == ""
    site.assert_nothing_is_left()


@both_clients
@pytest.mark.parametrize("kind", ["ed25519", "ecdsa"])
def test_the_agent(site, client, kind):
    held = Key.generate(site.dir / "held", kind)
    site.alias("mq", site.sshd(authorized_keys=[held]))
    site.agent(held)
    assert site.trouble(client) == ""
    append(site.ssh_config, "  IdentitiesOnly yes\n")
    assert "login refused" in site.trouble(client)


@both_clients
def test_a_passphrase_is_asked_once_for_both_brokers_and_their_jump_host(site, client):
    locked = Key.generate(site.dir / "locked", passphrase=SECRET)
    useless = Key.generate(site.dir / "useless", passphrase="another")
    site.alias("jump", site.sshd(authorized_keys=[locked]), key=locked.path)
    site.alias("mq", site.sshd(authorized_keys=[locked]), "ProxyJump jump",
               f"IdentityFile {useless.path}", key=locked.path)
    terminal = Terminal(site, site.config(client))
    terminal.answer("locked':", "wrong")
    terminal.answer("locked':", SECRET)
    assert terminal.trouble() == ""
    assert terminal.seen.count("Enter passphrase") == 2


@pytest.mark.parametrize("form", ["RFC4716", "PEM", "PKCS8"])
def test_a_locked_key_in_each_format(site, form):
    site.overlook_leak_of_ecdsa_key_files()
    key = Key(site.dir / "locked")
    keygen("-t", "ecdsa", "-m", form, "-N", SECRET, "-f", key.path)
    site.alias("mq", site.sshd(authorized_keys=[key]), key=key.path)
    assert "needs its passphrase" in site.trouble()
    terminal = Terminal(site, site.config())
    terminal.answer("locked':", "wrong")
    terminal.answer("locked':", SECRET)
    assert terminal.trouble() == ""


@both_clients
def test_a_good_password_serves_a_reconnect_and_a_bad_one_is_sent_once(site, client):
    server = site.sshd(authorized_keys=[], password=SECRET)
    relay = site.stack.enter_context(Relay(server.port))
    append(site.known_hosts, server.known_hosts_lines(relay.port))
    site.alias("mq", server, f"Port {relay.port}", key=site.dir / "absent")
    terminal = Terminal(site, site.config(client), console=True)
    for password in ["wrong", SECRET, SECRET]:
        terminal.answer("password:", password)
    terminal.until(lambda: logged(server, "Accepted password") == 2, "two logins")
    terminal.until(lambda: logged(server, "Starting session") >= 2, "the shells")
    for process in site.processes():
        with suppress(OSError):
            assert SECRET.encode() not in b"".join(
                (process / name).read_bytes() for name in ("cmdline", "environ"))
    relay.cut()
    terminal.until(lambda: logged(server, "Accepted password") == 4, "two more logins")
    assert logged(server, "Failed password") == 1
    assert SECRET not in terminal.seen


@both_clients
def test_a_refused_login_is_not_tried_again(site, client):
    """The other broker's host hangs up, and its attempts serve as the clock."""
    refusing = site.sshd(authorized_keys=[])
    relay = site.stack.enter_context(Relay(refusing.port))
    clock = site.stack.enter_context(Relay(site.sshd().port))
    clock.cut_after(1)
    append(site.known_hosts, refusing.known_hosts_lines(relay.port))
    site.alias("mq", refusing, f"Port {relay.port}")
    config = site.config(client)
    head, _, tail = config.read_text().rpartition("ssh = mq")
    config.write_text(f"{head}ssh = mq:{clock.port}{tail}")
    terminal = Terminal(site, config, console=True)
    terminal.expect("login refused")
    terminal.until(lambda: clock.accepted >= 3, "the other host to be tried three times")
    assert relay.accepted == 1


@both_clients
def test_with_nobody_to_ask_no_password_is_sent(site, client):
    server = site.sshd(authorized_keys=[], password=SECRET)
    site.alias("mq", server)
    assert "login refused" in site.trouble(client)
    assert logged(server, "Failed password") == 0


@both_clients
def test_a_closed_port_is_named(site, client):
    server = site.sshd()
    site.alias("mq", server)
    server.stop()
    assert f"port {server.port}: Connection refused" in site.trouble(client)


# Host keys


@both_clients
@pytest.mark.parametrize("where", ["broker", "jump"])
def test_bad_host_keys_are_refused_whatever_the_ssh_config_says(site, client, where):
    servers = {"broker": site.sshd(), "jump": site.sshd()}
    lax = ["StrictHostKeyChecking no", "NoHostAuthenticationForLocalhost yes", "LogLevel QUIET"]
    site.alias("mq", servers["broker"], "ProxyJump jump", *lax)
    site.alias("jump", servers["jump"], *lax)
    suspect = servers.pop(where)
    name, good = f"[127.0.0.1]:{suspect.port}", suspect.known_hosts_lines()
    for word, lines, fix in [
            ("unknown", "", str(site.known_hosts)),
            ("changed", f"{name} {site.key.public}\n", f"ssh-keygen -R '{name}'"),
            ("revoked", f"{good}@revoked {good}", "new key")]:
        content = lines + "".join(other.known_hosts_lines() for other in servers.values())
        site.known_hosts.write_text(content)
        trouble = site.trouble(client)
        assert f"{word} host key for {name}" in trouble and fix in trouble
        assert site.known_hosts.read_text() == content
    assert logged(suspect, "publickey") == 0


@both_clients
def test_revoked_host_keys_file(site, client):
    server = site.sshd()
    revoked = site.dir / "revoked"
    revoked.write_text(f"{server.host_keys['ed25519'].public} old key\n")
    site.alias("mq", server, f"RevokedHostKeys {revoked}")
    assert "revoked host key" in site.trouble(client)
    revoked.write_text(f"{site.key.public}\n")
    assert site.trouble(client) == ""


# Jump hosts, and what only OpenSSH can do


@both_clients
def test_a_chain_of_jump_hosts(site, client):
    servers = [site.sshd() for _ in range(4)]
    site.alias("outer", servers[0])
    site.alias("first", servers[1], "ProxyJump outer")
    site.alias("second", servers[2])
    site.alias("mq", servers[3], f"ProxyJump first,{servers[2].user}@second:{servers[2].port}")
    assert site.trouble(client) == ""
    assert [logged(server, "Accepted publickey") for server in servers] == [2] * 4
    site.assert_nothing_is_left()


def rsa_user_behind_a_jump_host(site):
    site.key = Key.generate(site.dir / "id_rsa", "rsa")
    site.alias("jump", site.sshd())
    site.alias("mq", site.sshd(), "ProxyJump jump")


def rsa_host_key(site):
    site.alias("mq", site.sshd(host_key_types=["rsa"]))


def only_the_rsa_host_key_on_file(site):
    server = site.sshd(host_key_types=["rsa", "ed25519"])
    site.known_hosts.write_text(f"[127.0.0.1]:{server.port} {server.host_keys['rsa'].public}\n")
    site.alias("mq", server)


def etm_macs(site):
    site.alias("mq", site.sshd(config=["MACs hmac-sha2-256-etm@openssh.com"]))


def user_certificate(site):
    authority = Key.generate(site.dir / "ca")
    server = site.sshd(authorized_keys=[f"cert-authority {authority.public}"])
    keygen("-s", authority.path, "-I", "test", "-n", server.user, f"{site.key.path}.pub")
    site.alias("mq", server)


def host_certificate(site):
    authority = Key.generate(site.dir / "ca")
    certificate = site.public / "host-cert.pub"
    server = site.sshd(config=[f"HostCertificate {certificate}"])
    keygen("-s", authority.path, "-I", "test", "-h", f"{server.host_keys['ed25519'].path}.pub")
    certificate.write_text(Path(f"{server.host_keys['ed25519'].path}-cert.pub").read_text())
    certificate.chmod(0o644)
    site.known_hosts.write_text(f"@cert-authority * {authority.public}\n")
    site.alias("mq", server)


@pytest.mark.parametrize("arrange", [
    rsa_user_behind_a_jump_host, rsa_host_key, only_the_rsa_host_key_on_file, etm_macs,
    user_certificate, host_certificate])
def test_what_libssh2_cannot_do_points_to_openssh_which_can(site, arrange):
    arrange(site)
    trouble = site.trouble("libssh2")
    assert trouble == "" or trouble.startswith(f"ssh: set `{USE_OPENSSH}`")  # 1.11 can do more
    assert site.trouble("openssh") == ""


@both_clients
def test_settings_for_interactive_logins_stay_out_of_the_way(site, client):
    server = site.sshd()
    habits = [f"LocalForward {server.port} 127.0.0.1:{server.port}", "ExitOnForwardFailure yes",
              "RemoteCommand tmux attach", "RequestTTY force", "ControlMaster auto",
              f"ControlPath {site.temp}/mine-%p", "ControlPersist 600", "PermitLocalCommand yes",
              f"LocalCommand touch {site.temp}/ran", "ForkAfterAuthentication yes"]
    site.alias("jump", site.sshd(), *habits)
    site.alias("mq", server, "ProxyJump jump", *habits)
    assert site.trouble(client) == ""
    site.assert_nothing_is_left()


@both_clients
def test_nothing_outlives_a_killed_amqtop_even_with_frozen_hosts(site, client):
    jump, server = site.sshd(), site.sshd()
    site.alias("jump", jump)
    site.alias("mq", server, "ProxyJump jump")
    terminal = Terminal(site, site.config(client), console=True)
    terminal.until(lambda: logged(server, "Starting session") >= 2, "the shells")
    assert len(site.processes()) > 2
    assert all(directory.stat().st_mode & 0o777 == 0o700 for directory in site.temp.iterdir())
    jump.freeze()
    terminal.process.send_signal(signal.SIGKILL)
    site.assert_nothing_is_left()


# The remote shell


@both_clients
def test_a_banner_and_a_noisy_profile(site, client):
    banner = site.public / "banner"
    banner.write_text("Host key verification failed.\n" * 500)
    banner.chmod(0o644)
    noise = r"seq 20000; seq 20000 >&2; printf 'no newline\000'"
    site.alias("mq", site.sshd(config=[
        f"Banner {banner}", f'ForceCommand {noise}; eval "$SSH_ORIGINAL_COMMAND"']))
    assert site.trouble(client) == ""


@both_clients
def test_an_account_without_a_shell(site, client):
    site.alias("mq", site.sshd(config=["ForceCommand echo This account is not available."]))
    trouble = site.trouble(client)
    assert "does not run `sh`" in trouble and "This account is not available." in trouble


# HTTP


class Teapot(BaseHTTPRequestHandler):
    """Any whole reply shows that the link works; status 418 is easy to find in the evidence."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_error(418)

    def log_message(self, *_):
        pass


@contextmanager
def teapot(directory=None):
    """With a directory it serves TLS, as `localhost`, and leaves its certificate there."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Teapot) as server:
        if directory:
            subprocess.run(
                ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test",
                 "-addext", "subjectAltName=DNS:localhost", "-keyout", directory / "tls.key",
                 "-out", directory / "ca.pem"], capture_output=True, check=True)
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(directory / "ca.pem", directory / "tls.key")
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


every_route = pytest.mark.parametrize(
    "client, via", [("libssh2", "ssh"), ("openssh", "ssh"), ("libssh2", "direct")])


def ask_jolokia(site, client, via, url, **keys):
    return jolokia_trouble(site.status(client, jolokia=url, jolokia_via=via, **keys))


@every_route
def test_tls_is_verified(site, client, via):
    site.alias("mq", site.sshd())
    port, ca_file = site.stack.enter_context(teapot(site.dir)), site.dir / "ca.pem"
    assert "418" in ask_jolokia(site, client, via, f"https://localhost:{port}/", ca_file=ca_file)
    assert "set `ca_file`" in ask_jolokia(site, client, via, f"https://localhost:{port}/")
    assert "untrusted certificate" in ask_jolokia(site, client, via, f"https://127.0.0.1:{port}/",
                                                  ca_file=ca_file)


@every_route
def test_a_plain_port_a_cut_reply_and_a_proxy_in_the_environment(site, client, via):
    site.alias("mq", site.sshd())
    port = site.stack.enter_context(teapot())
    relay = site.stack.enter_context(Relay(port))
    site.env["http_proxy"] = f"http://127.0.0.1:{relay.port}"
    assert "418" in ask_jolokia(site, client, via, f"http://127.0.0.1:{port}/")
    assert relay.accepted == 0
    assert "use http://" in ask_jolokia(site, client, via, f"https://127.0.0.1:{port}/")
    relay.cut_after(300)
    assert "cut short" in ask_jolokia(site, client, via, f"http://127.0.0.1:{relay.port}/")


@both_clients
def test_a_port_that_never_answers_is_not_blamed_on_ssh(site, client):
    site.alias("mq", site.sshd())
    port = site.stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
    trouble = ask_jolokia(site, client, "ssh", f"http://127.0.0.1:{port}/")
    assert "no reply in time" in trouble


@both_clients
def test_forwarding_that_sshd_forbids(site, client):
    site.alias("mq", site.sshd(config=["AllowTcpForwarding no"]))
    port = site.stack.enter_context(teapot())
    status = site.status(client, jolokia=f"http://127.0.0.1:{port}/")
    assert trouble_in(status) == ""
    assert "AllowTcpForwarding" in jolokia_trouble(status)
