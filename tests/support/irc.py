"""A real IRC server on loopback, and people who chat on it."""

import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress

from tests.retinue.machines.network import free_port
from tests.support.hermes import wait_for

NGIRCD = shutil.which("ngircd", path="/usr/sbin:/usr/local/sbin")


@contextmanager
def irc_server(folder):
    """Gives its port."""
    port, config = free_port(), folder / "ngircd.conf"
    config.write_text(
        f"[Global]\nName = irc.test\nInfo = Test\nListen = 127.0.0.1\nPorts = {port}\nMotdPhrase = Hello\n"
        "[Limits]\nMaxConnectionsIP = 0\nMaxPenaltyTime = 0\nMaxNickLength = 20\n"
        "[Options]\nDNS = no\nIdent = no\nPAM = no\nIncludeDir = /nonexistent\n"
    )
    process = subprocess.Popen([NGIRCD, "--nodaemon", "--config", config], stdout=subprocess.DEVNULL)

    def listens():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    try:
        wait_for(listens)
        yield port
    finally:
        process.kill()
        process.wait()


class IrcUser:
    def __init__(self, port, nick):
        self._socket = socket.create_connection(("127.0.0.1", port))
        self._lines = []
        threading.Thread(target=self._read, daemon=True).start()
        self.send(f"NICK {nick}\r\nUSER {nick} 0 * :{nick}")
        wait_for(lambda: any(" 001 " in line for line in self._lines))

    def _read(self):
        with suppress(OSError), self._socket.makefile(encoding="utf-8") as lines:
            for line in lines:
                if line.startswith("PING"):
                    self.send("PONG" + line[4:].strip())
                self._lines.append(line.strip())

    def send(self, line):
        self._socket.sendall(f"{line}\r\n".encode())

    def say(self, target, text):
        self.send(f"PRIVMSG {target} :{text}")

    @property
    def heard(self):
        """(target, text) of each message."""
        return [tuple(line.split(" ", 2)[2].split(" :", 1)) for line in self._lines if " PRIVMSG " in line]

    def hears(self, part):
        return wait_for(lambda: next((one for one in self.heard if part in one[1]), None), 120)

    def close(self):
        self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()
