"""What `make install` and `make deb` give, used from outside the checkout; and the manual."""

import os
import re
import subprocess
from collections.abc import Iterator

import pytest
from lab import Lab
from lab.amqtop import ROOT
from screen import PROMPT, Screen


def run(*command, cwd=ROOT):
    # Not this make's jobs or variables.
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    stage = tmp_path_factory.mktemp("a stage")
    run("make", "-s", "-j2", "install", f"DESTDIR={stage}", "PREFIX=/opt/amq")
    return stage / "opt/amq"


@pytest.fixture(scope="module")
def lab() -> Iterator[Lab]:
    with Lab() as pair:
        yield pair


def works_on_the_lab(amqtop, lab, binary):
    amqtop.binary = binary
    config = lab.config(allow="canary")
    amqtop.status_when(config, "healthy")
    assert amqtop.act(config, "canary").code == 0
    with Screen(amqtop) as screen:
        screen.start("--config", config, "--theme", "light")
        screen.wait_for("HEALTHY")


def test_the_package_runs_against_the_lab(amqtop, lab, tmp_path):
    run("make", "-s", "-j2", "deb")
    package, = (ROOT / "build").glob("amqtop_*.deb")
    run("dpkg-checkbuilddeps", "-d", run("dpkg-deb", "-f", package, "Depends"), "/dev/null")
    (tmp_path / "admin").mkdir()
    run("dpkg", f"--instdir={tmp_path}", f"--admindir={tmp_path}/admin", "--log=/dev/null",
        "--force-not-root", "--force-depends", "--force-bad-path", "--install", package)
    binary = tmp_path / "usr/bin/amqtop"
    assert run(binary, "--version").split() == ["amqtop", package.name.split("_")[1]]
    assert "split-brain" in run("mandoc", "-Tutf8", tmp_path / "usr/share/man/man1/amqtop.1.gz")
    assert (tmp_path / "usr/lib/systemd/system/amqtop-watch@.service").exists()
    works_on_the_lab(amqtop, lab, binary)


@pytest.mark.long
def test_a_build_from_a_fresh_clone_runs_against_the_lab(amqtop, lab, tmp_path):
    run("git", "clone", "--quiet", ROOT, tmp_path / "clone")
    run("make", "-s", "-j2", "install", f"PREFIX={tmp_path}/usr", cwd=tmp_path / "clone")
    run("rm", "-rf", tmp_path / "clone")
    works_on_the_lab(amqtop, lab, tmp_path / "usr/bin/amqtop")


def test_uninstall_leaves_no_file(tmp_path):
    run("make", "-s", "-j2", "install", f"PREFIX={tmp_path}")
    assert (tmp_path / "bin/amqtop").exists()
    run("make", "-s", "uninstall", f"PREFIX={tmp_path}")
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_the_manual_has_every_key_option_column_and_config_key(prefix):
    page = prefix / "share/man/man1/amqtop.1"
    run("mandoc", "-Tlint", "-Werror", page)
    names = {name.replace("\\-", "-") for name in re.findall(r"\\fB(.*?)\\fR", page.read_text())}
    assert {"Ctrl-L", "--selector", "--pair", "PENDING", "CAUSE", "ssh_key"} <= names
    manual = "".join(path.read_text() for path in (prefix / "share/doc/amqtop").rglob("*.md"))
    assert sorted(name for name in names if not re.search(f"`{re.escape(name)}[` ]", manual)) == []


def test_the_manual_links_only_to_what_is_there(prefix):
    broken = []
    for page in (prefix / "share/doc/amqtop").rglob("*.md"):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if target.exists() else None
            if headings is None or anchor and anchor not in [
                    re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]:
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []


SHELLS = {
    "bash": ("bash --norc", "source '{share}/bash-completion/completions/amqtop'"),
    "zsh": ("zsh -f", "fpath+='{share}/zsh/site-functions'; autoload compinit; compinit -uD"),
}
COMPLETIONS = {
    "amqtop rebu": "amqtop rebuild-index",
    "amqtop purge q --sel": "amqtop purge q --selector",
    "amqtop --pair pro": "amqtop --pair production",
    "amqtop stop mq-n": "amqtop stop mq-north",
    "amqtop status -o orphan": "amqtop status -o orphan_after=",
    "amqtop restore sav": "amqtop restore saved.jsonl",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_the_shell_completes(amqtop, prefix, shell):
    (amqtop.config_home / "amqtop").mkdir()
    (amqtop.config_home / "amqtop/config.ini").write_text(
        "[pair production]\r\nbrokers = mq-north, mq-south, $(touch ran)\r\n")
    (amqtop.home / "saved.jsonl").touch()
    start, set_up = SHELLS[shell]
    with Screen(amqtop, 200) as screen:
        screen.type(f"exec {start}\n")
        screen.type(f"PS1='{PROMPT} '; {set_up.format(share=prefix / 'share')}; echo ready$?\n")
        screen.wait_for("ready0")
        for typed, completed in COMPLETIONS.items():
            screen.press("C-u")
            screen.type(f"{typed}\t")
            screen.wait_for(f"{PROMPT} {completed}")
    assert not (amqtop.home / "ran").exists()
