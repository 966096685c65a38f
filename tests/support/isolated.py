"""Under `unshare -rn`: runs a command with only a loopback, and prints how often it tried to go further."""

import fcntl
import socket
import struct
import subprocess
import sys
from pathlib import Path

SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def attempts():
    """Packets and connections that had no route, and datagrams that found no local name server."""
    rows = [line.split() for line in Path("/proc/net/snmp").read_text().splitlines()]
    counts = {}
    for names, values in zip(rows[::2], rows[1::2], strict=True):
        counts |= zip(names, values, strict=True)
    if (ipv6 := Path("/proc/net/snmp6")).exists():
        counts |= map(str.split, ipv6.read_text().splitlines())
    return sum(
        int(counts.get(name, 0)) for name in ("OutNoRoutes", "NoPorts", "Ip6OutNoRoutes", "Udp6NoPorts")
    )


if __name__ == "__main__":
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
    print(attempts())
    sys.exit(status)
