"""A temporary directory, and the lifetime of everything that runs in it."""

import os
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from .ports import reserve_port

# End of input means that this process and every subreaper have gone, however they went.
CLEANUP_SCRIPT = 'trap "" HUP INT TERM; read -r _; exec rm -rf --one-file-system -- "$0"'


class Workspace:
    def __init__(self) -> None:
        self.dir = Path(tempfile.mkdtemp(prefix="amqtop-lab-", dir=_public_temp())).resolve()
        self.dir.chmod(0o755)
        self.cleanup = ExitStack()
        reader, self.cleanup_pipe = os.pipe()
        cleanup_process = subprocess.Popen(["sh", "-c", CLEANUP_SCRIPT, self.dir], stdin=reader,
                                           cwd="/", stdout=subprocess.DEVNULL,
                                           start_new_session=True)
        os.close(reader)
        self.cleanup.callback(cleanup_process.wait, 60)
        self.cleanup.callback(os.close, self.cleanup_pipe)

    def port(self) -> int:
        """A loopback port, reserved until the workspace closes."""
        port, token = reserve_port()
        self.cleanup.enter_context(token)
        return port

    def close(self) -> None:
        """Return once every process has ended and the directory is gone."""
        self.cleanup.close()


def make_dir(path: Path) -> Path:
    """Create a directory and its parents, open to the service account whatever the umask."""
    if not path.is_dir():
        make_dir(path.parent)
        path.mkdir(exist_ok=True)  # another worker may have made it meanwhile
        path.chmod(0o755)
    return path


def write_file(path: Path, content: str | bytes, mode: int = 0o644) -> Path:
    make_dir(path.parent)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    path.chmod(mode)
    return path


def _public_temp() -> Path:
    """$TMPDIR, unless the service account could not reach it."""
    temp = Path(tempfile.gettempdir())
    return temp if all(p.stat().st_mode & 0o001 for p in (temp, *temp.parents)) else Path("/tmp")
