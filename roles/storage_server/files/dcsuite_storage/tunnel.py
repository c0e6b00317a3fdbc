"""The WireGuard link through which nodes reach their volumes."""

from pathlib import Path

from .tools import CONFIG_DIR, Json, run, settings

LINK = "volumes"
_KEY_FILE = CONFIG_DIR / "tunnel.key"


def describe() -> Json:
    """Return what a node must know of this end."""
    return settings()["tunnel"] | {"public_key": run("wg", "pubkey", stdin=_KEY_FILE.read_text()).strip()}


def bring_up() -> None:
    own = settings()["tunnel"]
    if not Path("/sys/class/net", LINK).exists():
        run("ip", "link", "add", LINK, "type", "wireguard")
    run("ip", "address", "replace", f"{own['address']}/32", "dev", LINK)
    run("ip", "link", "set", LINK, "up", "mtu", str(own["mtu"]))


def keep_only(peers: dict[str, str]) -> None:
    """Drop every node that does not have this key for this address. A connection that it has open goes silent."""
    for line in run("wg", "show", LINK, "allowed-ips").splitlines():
        public_key, _, allowed = line.partition("\t")
        if peers.get(allowed.removesuffix("/32")) != public_key:
            run("wg", "set", LINK, "peer", public_key, "remove")


def admit(peers: dict[str, str]) -> None:
    """`peers` has each node's public key, by its address."""
    lines = ["[Interface]", f"PrivateKey={_KEY_FILE.read_text().strip()}", f"ListenPort={settings()['tunnel']['port']}"]
    for address, public_key in peers.items():
        lines += ["[Peer]", f"PublicKey={public_key}", f"AllowedIPs={address}/32"]
    run("wg", "syncconf", LINK, "/dev/stdin", stdin="\n".join(lines) + "\n")

    routed = {line.split()[0] for line in run("ip", "route", "show", "dev", LINK).splitlines()}
    changes = [f"route delete {address} dev {LINK}\n" for address in routed - peers.keys()]
    changes += [f"route replace {address} dev {LINK}\n" for address in peers.keys() - routed]
    run("ip", "-batch", "-", stdin="".join(changes))
