"""The subnet manager's settings without which P_Keys do not hold a tenant who is root. No key is ever shown."""

from collections.abc import Callable, Mapping


def _is_well_known(value: str) -> bool:
    return int(value, 0) in (0, 1)


def _is_off(value: str) -> bool:
    return value == "false"


def _is_on(value: str) -> bool:
    return value == "true"


# Each setting, with a test for an unsafe value and what follows from one.
_RISKS: dict[str, tuple[Callable[[str], bool], str]] = {
    "m_key": (_is_well_known, "is not a secret, so root can rewrite any port's P_Keys"),
    "m_key_protection_level": (lambda value: int(value, 0) < 2, "is below 2, so root can read the M_Key from a port"),
    "m_key_lease_period": (lambda value: int(value, 0) != 0, "is not 0, so the M_Key's protection can lapse"),
    "m_key_per_port": (_is_off, "is off, so one port's M_Key opens all of them; NVIDIA's OpenSM has that setting"),
    "sm_key": (_is_well_known, "is not a secret, so root can start a subnet manager that takes over"),
    "sa_key": (_is_well_known, "is not a secret, so root can read every partition's members"),
    "sa_enhanced_trust_model": (
        _is_off,
        "is off, so root can query the whole fabric; NVIDIA's OpenSM has that setting",
    ),
    "part_enforce": (lambda value: value != "both", "is not both, so switches pass packets with a forged P_Key"),
    "no_partition_enforcement": (_is_on, "is on, so switches pass packets with a forged P_Key"),
}


def concerns_about(settings: Mapping[str, object]) -> list[str]:
    """A setting that the manager does not tell is not judged."""
    return [
        f"{name} {consequence}"
        for name, (is_unsafe, consequence) in _RISKS.items()
        if name in settings and is_unsafe(str(settings[name]).lower())
    ]
