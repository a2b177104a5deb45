"""Accidents that happen to a machine."""

import sqlite3
import subprocess
from contextlib import closing, contextmanager, suppress


@contextmanager
def small_disk(folder, size="256m"):
    """Mount a disk of its own on a folder. It gives False where that is not allowed."""
    mount = ["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder]
    mounted = subprocess.run(mount, capture_output=True).returncode == 0
    try:
        yield mounted
    finally:
        if mounted:
            subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def disk_full(folder):
    """Fill a disk that `small_disk` has mounted."""
    assert folder.is_mount()
    with suppress(OSError), (folder / "filler").open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(1 << 20))
    try:
        yield
    finally:
        (folder / "filler").unlink()


@contextmanager
def locked(database):
    """Hold a database's write lock, as a backup or a forgotten `sqlite3` shell can."""
    with closing(
        sqlite3.connect(database, isolation_level=None, timeout=60, check_same_thread=False)
    ) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        yield
