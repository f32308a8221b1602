"""`amqtop init`, and hosts on the command line that are a pair of the config file.

Python's configparser is the judge of what was written.
"""

import configparser
import json
import resource
import shlex
import subprocess

import pytest

from fake import FakePair
from lab import Lab
from lab.jolokia import PASSWORD, USER

HOSTS = ["mq-a", "mq-b"]
OTHER = "# Notes ; stay\n[pair test]\nbrokers = t1, t2  # as do these\n\n[broker t1]\nsudo = yes"


def parsed(path):
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(path.read_text(encoding="utf-8-sig"))
    return {name: dict(parser[name]) for name in parser.sections()}


@pytest.fixture
def options(tmp_path):
    """The options that lead to a scripted pair, with no config file."""
    with FakePair(tmp_path) as pair:
        sections = parsed(pair.config())
        yield ["-o", "ssh=none",
               *(f"-o{name}.jolokia={sections[f'broker {name}']['jolokia']}" for name in HOSTS)]


@pytest.fixture
def file(amqtop):
    return amqtop.config_home / "amqtop/config.ini"


def pair_of(amqtop, *arguments):
    result = amqtop.run("status", "--json", *arguments)
    assert result.stdout, result
    return json.loads(result.stdout)["pair"]


def records(amqtop, *arguments):
    return json.loads(amqtop.run("replay", "--json", *arguments).stdout)["records"]


def test_it_writes_a_private_file_that_every_command_finds(amqtop, options, file):
    result = amqtop.run("init", *HOSTS, *options, "--pair", "prod", "-o", "ca_file=my #1.pem",
                        "-o", "allow=stop", "-o", "Allow=purge")
    assert result.returncode == 0 and str(file) in result.stdout, result
    assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert parsed(file)["pair prod"] == {"brokers": "mq-a, mq-b", "ssh": "none", "allow": "purge",
                                         "ca_file": f'"{amqtop.home}/my #1.pem"'}
    assert [pair_of(amqtop, *hosts) for hosts in ([], HOSTS, HOSTS[::-1])] == ["prod"] * 3

    before = file.read_bytes()
    again = amqtop.run("init", *HOSTS, *options)
    assert again.returncode == 3 and "the pair prod has mq-a and mq-b already" in again.stderr
    assert file.read_bytes() == before


@pytest.mark.parametrize("start, ending, last", [("", "\n", ""), ("\ufeff", "\r\n", "\r\n"),
                                                 ("", "\r", "")])
def test_it_adds_to_a_file_and_loses_nothing(amqtop, options, file, start, ending, last):
    real, old = amqtop.home / "dotfile", (start + OTHER.replace("\n", ending) + last).encode()
    real.write_bytes(old)
    real.chmod(0o640)
    file.parent.mkdir()
    file.symlink_to(real)
    before = real.stat()
    result = amqtop.run("init", *HOSTS, *options)
    assert result.returncode == 0 and "need --pair test" in result.stdout, result
    assert file.is_symlink() and real.stat()[:2] == before[:2]
    assert real.read_bytes().startswith(old)
    assert not {"\r", "\n"} & set(real.read_bytes().decode().replace(ending, ""))
    assert parsed(real)["broker t1"] == {"sudo": "yes"}
    assert pair_of(amqtop, *HOSTS) == "mq-a+mq-b"


@pytest.mark.parametrize("text, arguments, cause", [
    (OTHER, ["--pair", "TEST"], "config.ini:2: there is a pair test already"),
    (OTHER, ["--pair", "x]\nallow = all\n[pair y"], "choose a plainer name"),
    (OTHER, ["-o", "password=s3cret"], "use password_env"),
    (OTHER, ["--save-password"], "needs a terminal"),
    (OTHER, ["--config", "/dev/null"], "not a regular file"),
    (OTHER + "\nsudo maybe", [], "config.ini:7: write KEY = VALUE"),
])
def test_a_refusal_changes_nothing(amqtop, options, file, text, arguments, cause):
    file.parent.mkdir()
    file.write_text(text)
    result = amqtop.run("init", *HOSTS, *options, *arguments)
    assert (result.returncode, result.stdout) == (3, "") and cause in result.stderr, result
    assert file.read_text() == text


def test_a_write_that_fails_half_way_is_taken_back(amqtop, options, file):
    file.parent.mkdir()
    file.write_text(OTHER)
    limit = len(OTHER) + 30
    result = subprocess.run(
        [amqtop.binary, "init", *HOSTS, *options], env=amqtop.env, capture_output=True, text=True,
        start_new_session=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert result.returncode == 3 and f"cannot write {file}" in result.stderr, result
    assert file.read_text() == OTHER


def write_by_hand(file, options):
    a, b = (option.split(".", 1)[1] for option in options[2:])
    file.parent.mkdir()
    file.write_text(f"[pair prod]\nbrokers = mq-a, mq-b\nssh = none\n"
                    f"[broker mq-a]\n{a}\n[broker mq-b]\n{b}\n")


@pytest.mark.parametrize("by_init", [True, False])
def test_the_history_of_the_hosts_becomes_that_of_their_pair(amqtop, options, file, by_init):
    assert pair_of(amqtop, *HOSTS, *options) == "mq-a+mq-b"
    first = records(amqtop, *HOSTS, *options)[0]
    backup = amqtop.state_home / "amqtop/mq-a+mq-b/purge-1.jsonl"
    backup.touch()  # an undo command may name it
    if by_init:
        assert amqtop.run("init", *HOSTS, *options, "--pair", "prod").returncode == 0
    else:
        write_by_hand(file, options)
        assert pair_of(amqtop, *HOSTS) == "prod"
    assert records(amqtop)[0] == first
    assert backup.samefile(amqtop.state_home / "amqtop/prod/purge-1.jsonl")


def test_if_the_pair_has_files_of_its_own_replay_names_the_former_history(amqtop, options, file):
    assert pair_of(amqtop, *HOSTS, *options) == "mq-a+mq-b"
    former = records(amqtop, *HOSTS, *options)
    write_by_hand(file, options)
    (amqtop.state_home / "amqtop/prod").mkdir()
    (amqtop.state_home / "amqtop/prod/audit.jsonl").touch()
    result = amqtop.run("replay", "--json", *HOSTS)
    assert "prod has no history yet" in result.stderr
    assert records(amqtop, *shlex.split(result.stderr.split("amqtop replay")[1])) == former
    assert records(amqtop, *HOSTS, *options, "--config", "/dev/null") == former


@pytest.mark.long
def test_one_broker_is_saved_with_its_verdict(amqtop, options):
    saved = amqtop.run("init", "mq-a", *options[:3])
    assert saved.returncode == 0 and "Saved the broker mq-a" in saved.stdout, saved
    assert "unknown: mq-a is active, but a second broker" in saved.stdout


@pytest.fixture(scope="module")
def lab():
    with Lab() as pair:
        yield pair


def init_of(lab):
    return ["init", *HOSTS, "-o", f"ssh_config={lab.ssh_config}",
            *(f"-o{host.name}.{key}={value}" for host in lab.hosts for key, value in
              [("base", host.broker.base), ("jolokia", host.broker.jolokia.url)])]


def log_in(screen, password, before=""):
    screen.wait_for(f"{before}Jolokia user for mq-a: *\n*$")
    screen.type(f"{USER}\n")
    screen.wait_for(f"Jolokia password of {USER} for mq-a: *\n*$")
    screen.type(f"{password}\n")


@pytest.mark.long
def test_it_asks_for_the_login_and_saves_no_password(amqtop, lab, screen, file):
    screen.resize(150, 50)
    screen.start(*init_of(lab))
    log_in(screen, "wrong")
    log_in(screen, PASSWORD, "The login was refused. ")
    screen.wait_for("mq-a", "jolokia-login +accepted", "mq-b", "standby", "Saved the pair")
    assert screen.exit_code() == 0
    assert parsed(file)["pair mq-a+mq-b"] == {
        "brokers": "mq-a, mq-b", "ssh_config": str(lab.ssh_config), "user": USER}
    assert not any("password" in section for section in parsed(file).values())
    assert str(lab.store) in file.read_text()

    file.write_text(file.read_text().replace("#password_env", "password_env"))
    assert amqtop.run("doctor", env={"AMQ_PASSWORD": PASSWORD}).stdout.count("accepted") == 1


@pytest.mark.long
def test_it_saves_the_password_if_asked_and_only_in_a_private_file(amqtop, lab, screen, file):
    file.parent.mkdir()
    file.touch()
    file.chmod(0o644)
    screen.resize(200, 50)
    screen.start(*init_of(lab), "--save-password")
    screen.wait_for("run chmod 600")
    assert screen.exit_code() == 3

    file.chmod(0o600)
    screen.start(*init_of(lab), "--save-password")
    log_in(screen, PASSWORD)
    screen.wait_for("Saved the pair")
    assert parsed(file)["pair mq-a+mq-b"]["password"] == PASSWORD
    amqtop.status_when(file, "healthy")


@pytest.mark.long
def test_a_standby_is_not_saved_as_a_single_broker(amqtop, lab, file):
    result = amqtop.run("init", "mq-b", "-o", f"ssh_config={lab.ssh_config}",
                        "-o", f"base={lab.b.broker.base}", "-o", "jolokia=none")
    assert result.returncode == 1 and "name both hosts" in result.stderr, result
    assert not file.exists()


@pytest.mark.long
def test_without_a_terminal_it_saves_only_what_works(amqtop, lab, file):
    login = ["-o", f"user={USER}", "-o", "password_env=AMQ"]
    for arguments, password, cause in [
            ([], "", "-o user=NAME -o password_env=VARIABLE"),
            (login, "wrong", "refused the password"),
            (["-o", f"mq-a.jolokia={lab.b.broker.jolokia.url}"], "", "give -o jolokia=none"),
            ([*login, "-o", "mq-b.known_hosts=/dev/null"], PASSWORD, "verify the host's key")]:
        result = amqtop.run(*init_of(lab), *arguments, env={"AMQ": password})
        assert result.returncode == 1 and cause in result.stdout + result.stderr, result
        assert ("no terminal" in result.stdout) == cause.endswith("VARIABLE"), result
        assert not file.exists()
    assert amqtop.run(*init_of(lab), *login, env={"AMQ": PASSWORD}).returncode == 0
    amqtop.env["AMQ"] = PASSWORD
    amqtop.status_when(file, "healthy")
