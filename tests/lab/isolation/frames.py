"""As root on a node, `send MAC...` sends a marked frame on every NIC and tag, and `listen` prints those that come."""

import select
import socket
import sys
import time
from pathlib import Path

ETHERTYPE = bytes.fromhex("88b5")  # for experiments
MARKER = b"from another tenant:"
EVERY_PROTOCOL = 3
NICS = [link for link in Path("/sys/class/net").iterdir() if (link / "device").exists()]


def send(receivers):
    for nic in NICS:
        own = bytes.fromhex((nic / "address").read_text().replace(":", ""))
        with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as link:
            link.bind((nic.name, 0))
            for tag in [None, *range(4096)]:
                tagging = b"" if tag is None else bytes.fromhex("8100") + tag.to_bytes(2)
                for receiver in receivers:
                    frame = bytes.fromhex(receiver.replace(":", "")) + own + tagging + ETHERTYPE + MARKER
                    link.send(frame + f"{tag};".encode().ljust(40))
                time.sleep(0.002)


def listen():
    """It ends when a file appears."""
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(EVERY_PROTOCOL)) as link:
        print("listening", flush=True)
        while not Path("/run/stop-listening").exists():
            if select.select([link], [], [], 0.2)[0]:
                _, found, tag = link.recv(2000).partition(MARKER)
                if found:
                    print(tag.partition(b";")[0].decode(), flush=True)
    Path("/run/stop-listening").unlink()


if sys.argv[1] == "send":
    send(sys.argv[2:])
else:
    listen()
