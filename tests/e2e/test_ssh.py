"""The SSH and HTTP links, against real OpenSSH servers. No broker is needed."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from lab import Key, Relay
from ssh_site import SECRET, Site, Terminal, append, teapot, trouble_in

both_clients = pytest.mark.parametrize("client", ["libssh2", "openssh"])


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


def only_a_new_key_exchange(site):
    site.alias("mq", site.sshd(config=["KexAlgorithms sntrup761x25519-sha512@openssh.com"]))


def only_a_new_cipher_in_the_ssh_config(site):
    site.alias("mq", site.sshd(), "Ciphers chacha20-poly1305@openssh.com")


def known_hosts_command(site):
    server = site.sshd()
    elsewhere = site.known_hosts.rename(site.dir / "elsewhere")
    site.alias("mq", server, f"KnownHostsCommand /bin/cat {elsewhere}")


def binary_revocation_list(site):
    keygen("-k", "-f", site.dir / "revoked", f"{site.key.path}.pub")
    site.alias("mq", site.sshd(), f"RevokedHostKeys {site.dir}/revoked")


def bind_address(site):
    server = site.sshd(authorized_keys=[f'from="127.0.0.2" {site.key.public}'])
    site.alias("mq", server, "BindAddress 127.0.0.2")


def key_named_by_a_hash(site):
    site.alias("mq", site.sshd(), f"ControlPath {site.dir}/%C", key=site.dir / "%C")
    settings = subprocess.check_output(["ssh", "-GTF", site.ssh_config, "mq"], text=True)
    site.key.path.rename(settings.partition("\ncontrolpath ")[2].partition("\n")[0])


def long_case(*values):
    return pytest.param(*values, marks=pytest.mark.long)


@pytest.mark.parametrize("arrange, reason", [
    (rsa_user_behind_a_jump_host, "an RSA key"), (rsa_host_key, "libssh2"),
    (only_the_rsa_host_key_on_file, "by the RSA key"), (etm_macs, "libssh2"),
    (user_certificate, "a certificate"), (host_certificate, "@cert-authority"),
    (known_hosts_command, "KnownHostsCommand"), long_case(only_a_new_key_exchange, "libssh2"),
    long_case(only_a_new_cipher_in_the_ssh_config, "ciphers"),
    long_case(binary_revocation_list, "revocation list"), long_case(bind_address, "BindAddress"),
    long_case(key_named_by_a_hash, "%C")])
def test_what_libssh2_cannot_do_is_left_to_ssh_unless_the_config_says_libssh2(site, arrange,
                                                                              reason):
    arrange(site)
    login = site.login()
    if login == "logged in to mq with libssh2":  # 1.11 can do more
        assert site.trouble("libssh2") == ""
        return
    assert reason in login.partition("logged in to mq with the system's ssh, because ")[2], login
    assert site.trouble("libssh2") != ""
    site.assert_nothing_is_left()


def test_libssh2_is_the_default_even_beside_a_key_that_it_cannot_use(site):
    rsa = Key.generate(site.dir / "id_rsa", "rsa")
    site.alias("mq", site.sshd(), f"IdentityFile {rsa.path}")
    assert site.login() == "logged in to mq with libssh2"
    assert site.login(ssh_client="openssh").endswith("system's ssh, because `ssh_client` says so")


def test_a_bad_host_key_stays_refused_when_the_client_is_chosen(site):
    """libssh2 refuses the first server's key, and cannot even see that of the second."""
    servers = [site.sshd(), site.sshd(config=["MACs umac-64-etm@openssh.com"])]
    for number, server in enumerate(servers):
        site.alias(f"mq{number}", server, "StrictHostKeyChecking no")
        good = server.known_hosts_lines()
        for word, lines in [("unknown", ""), ("revoked", f"{good}@revoked {good}"),
                            ("changed", f"[127.0.0.1]:{server.port} {site.key.public}\n")]:
            site.known_hosts.write_text(lines)
            trouble = site.trouble(None, ssh=f"mq{number}")
            assert f"{word} host key" in trouble and site.known_hosts.read_text() == lines
            assert ("system's ssh was used" in trouble) == bool(number)
        assert logged(server, "publickey") == 0


def test_a_changed_host_key_is_not_excused_by_a_certificate_that_ssh_would_accept(site):
    host_certificate(site)
    port = site.ssh_config.read_text().partition("Port ")[2].split()[0]
    append(site.known_hosts, f"[127.0.0.1]:{port} {site.key.public}\n")
    assert "changed host key" in site.trouble(None)


@pytest.mark.parametrize("kind", ["ed25519", "rsa"])
def test_a_wrong_password_reaches_the_host_through_one_client_only(site, kind):
    server = site.sshd(authorized_keys=[], password=SECRET)
    site.alias("mq", server, key=Key.generate(site.dir / "unknown", kind).path)
    terminal = Terminal(site, site.config(None))
    for attempt in range(6):  # three for each of the two brokers
        terminal.answer("password:", f"wrong{attempt}")
    assert "login refused" in terminal.trouble()
    assert logged(server, "Failed password") == 6


def test_a_locked_rsa_key_is_unlocked_once_whichever_client_is_chosen(site):
    key = Key(site.dir / "locked")
    keygen("-t", "rsa", "-b", "2048", "-m", "PEM", "-N", SECRET, "-f", key.path)
    site.alias("mq", site.sshd(authorized_keys=[key]), key=key.path)
    Path(f"{key.path}.pub").unlink()  # so libssh2 too needs the passphrase
    assert "needs its passphrase" in site.trouble(None)
    terminal = Terminal(site, site.config(None))
    terminal.answer("locked':", SECRET)
    assert terminal.trouble() == ""
    assert terminal.seen.count("Enter passphrase") == 1


def test_refused_keys_are_explained_whichever_client_is_chosen(site):
    site.alias("mq", site.sshd(authorized_keys=[]))
    assert "accepts none of your keys" in site.trouble(None)


def test_an_ssh_without_the_newer_options(site):
    """This one has them, so a script hides them as OpenSSH 8.0 would."""
    newer = "stdinnull|forkafterauthentication|logverbose"
    real = shutil.which("ssh")
    (site.dir / "ssh").write_text(
        f'#!/bin/sh\n! echo "$*" | grep -qiE -e "-o({newer})" || exit 255\n'
        f'[ "$1" = -G ] || exec {real} "$@"\n{real} "$@" | grep -vE "^({newer}) "\n')
    (site.dir / "ssh").chmod(0o755)
    site.env["PATH"] = f"{site.dir}:{os.environ['PATH']}"
    rsa_user_behind_a_jump_host(site)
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
