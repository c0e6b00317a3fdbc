"""BMC passwords, hosts' ways in, and serial consoles."""

from unittest import mock

from dcsuite.fleet.bmc_security import locks
from support.consoles import record


@mock.patch.object(locks, "GRACE_SECONDS", 0)
def story(dcs, site, directory):
    profile, (name, other) = site.pool(2)
    service = site.bmcs[name].service
    assert "dry run" in dcs(f"machine rotate-passwords --profile {profile} --dry-run").stderr
    assert "has the new password" in dcs(f"machine rotate-passwords --profile {profile}").stdout
    assert dcs(f"machine reveal-password {name} --query password").stdout == f"{service.password}\n"
    assert "accepts the stored password" in dcs(f"machine recover-passwords {name}").stdout
    dcs(f"machine rotate-passwords {other} --password-stdin", stdin="Given-by.hand9\n")
    assert site.bmcs[other].service.password == "Given-by.hand9"
    assert "refused the user" in dcs(f"machine update {other} --bmc-password-stdin", stdin="wrong").stderr
    dcs(f"machine rotate-passwords {other}", 3)
    assert "accepts it" in dcs(f"machine update {other} --bmc-password-stdin", stdin="Given-by.hand9").stderr

    assert "host interface: open" in dcs(f"machine open-host-access {name}").stdout
    assert "KCS: open (this BMC offers no switch" in dcs(f"machine close-host-access {name}").stdout
    assert "host interface  closed" in dcs(f"machine bmc-access {name}").stdout
    assert dcs(f"machine bmc-access --profile {profile}").stdout.splitlines()[1].endswith("KCS")

    cluster_id = site.cluster(profile, 2, name="c").rpartition("/")[2]
    assert "No boot has been recorded" in dcs(f"machine console-log {name}").stderr
    record(name, "before the handover\n")
    record(name, "after it\n", tenant_id=site.tenant["id"], cluster_id=cluster_id)
    assert dcs(f"machine console-log {name} --boots 2").stdout == "before the handover\nafter it\n"
    assert dcs(f"cluster console-log c {name} --boots 2").stdout == "after it\n"
    assert f"== {name}: power_on" in dcs(f"machine console-log --profile {profile}").stderr
    dcs(f"machine forget-console-key {name}")
