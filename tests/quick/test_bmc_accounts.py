"""Accounts and passwords on the lab's BMCs, through the module and the library."""

from dataclasses import replace

import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc import ipmi, passwords
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import Access, LostReply
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.accounts import open_accounts, require_account
from dcsuite_lab.hardware import Chassis, Spec
from dcsuite_lab.ipmi import IpmiBmc
from dcsuite_lab.redfish.faults.switches import lose_reply
from dcsuite_lab.redfish.features.accounts import Accounts
from dcsuite_lab.redfish.trees import MANAGER, ROOT
from support.ansible import changes, run_tasks, task
from support.site import PASSWORD, start_bmc

NEW = "N3w-pass.word"


def set_password(access, password):
    with open_accounts(access, 5) as accounts:
        accounts.set_password(require_account(accounts, "admin"), password)


def test_the_modules_on_new_strict_and_unreliable_bmcs(tmp_path, certificates):
    new, slotted, lossy = servers = [start_bmc(certificates) for _ in range(3)]
    new.service.feature(Accounts).require_password_change()
    new.service.feature(Accounts).needs_if_match = True
    slotted.service.feature(Accounts).use_fixed_slots(3)
    lose_reply(lossy.service, "PATCH .*Accounts", times=1)
    lossy.service.tree[f"{MANAGER}/HostInterfaces/1"]["InterfaceEnabled"] = True
    old = IpmiBmc(Chassis(), Spec("old", 7), "admin", "secret")

    def on(bmc, module="bmc_account", **options):
        login = {"address": bmc.address, "username": "admin", "password": "{% raw %}" + PASSWORD + "{% endraw %}"}
        return task(module, **login | {"ca_path": str(certificates.ca_path)} | options)

    watcher = {"account": "watcher", "new_password": NEW, "role": "ReadOnly"}
    expected = [
        (on(new, new_password=NEW) | {"check_mode": True}, True),
        (on(new, new_password=NEW), True),
        (on(new, new_password=NEW), False),
        (on(new, password=NEW, **watcher), True),
        (on(new, password=NEW, account="watcher", state="absent"), True),
        (on(slotted, **watcher), True),
        (on(slotted, **watcher), False),
        (on(slotted, **watcher | {"role": "Operator", "new_password": "Other-2.word"}), True),
        (on(slotted, **watcher | {"account": "leaver"}), True),
        (on(slotted, account="leaver", state="absent"), True),
        (on(slotted, account="leaver", state="absent"), False),
        (on(lossy, "bmc_host_access", state="closed") | {"check_mode": True}, True),
        (on(lossy, "bmc_host_access", state="closed"), True),
        (on(lossy, "bmc_host_access", state="closed"), False),
        (on(lossy, new_password=NEW), True),
        (on(old, password="secret", new_password=NEW), True),
    ]
    refused = [
        (on(slotted, new_password="A1-" * 7), "takes passwords of 8 to 20 characters"),
        (on(slotted, new_password="onlyletters"), "The value ******** is too simple"),
        (on(slotted, state="absent"), "log in as another"),
        (on(slotted, account="nobody"), "takes new_password and role"),
    ]
    results = run_tasks(tmp_path, *(one for one, _ in expected + refused))
    for server in servers:
        server.stop()

    assert changes(results[: len(expected)]) == [changed for _, changed in expected]
    for result, (_, words) in zip(results[len(expected) :], refused, strict=True):
        assert words in result["msg"]
    assert NEW not in str(results)
    assert [server.service.password for server in servers] == [NEW, PASSWORD, NEW]
    assert old.password == NEW
    accounts = slotted.service.feature(Accounts)
    assert (accounts.named("watcher")["RoleId"], accounts.password_of("watcher")) == ("Operator", "Other-2.word")
    assert not accounts.named("leaver") and not new.service.feature(Accounts).named("watcher")
    assert not any(server.service.sessions for server in servers)


def test_the_lab_locks_an_account_after_five_refused_logins(access):
    assert passwords.find_working(access, ["a", "b", "c", "d", PASSWORD], 5) == PASSWORD
    assert passwords.find_working(access, ["a", "b", "c", "d", "e", PASSWORD], 5) is None


def test_a_vendors_limit_holds_where_the_bmc_states_none(bmc, access):
    del bmc.service.feature(Accounts).policy["MaxPasswordLength"]
    bmc.service.tree[ROOT]["Oem"] = {"Supermicro": {}}
    with pytest.raises(passwords.PasswordRejected, match="8 to 19"):
        set_password(access, "A1-b" * 5)
    assert bmc.service.password == PASSWORD


@pytest.mark.parametrize(("limits", "length"), [((1, 256), 16), ((18, 20), 18), ((8, 12), 12)])
def test_a_generated_password_is_within_the_limits(limits, length):
    made = {passwords.derive(bytes([seed]), passwords.Limits(*limits)) for seed in range(20)}
    assert (len(made), set(map(len, made))) == (20, {length})


def test_over_ipmi_a_password_reaches_no_command_line_and_no_error(monkeypatch):
    class Mute:
        def send_ipmi_response(self, **_):
            pass

    class Forgetful(IpmiBmc):
        def _set_password(self, data, _):
            super()._set_password(data, Mute())

    bmc = Forgetful(Chassis(), Spec("old", 7), "admin", "secret")
    access = Access(bmc.address, "admin", "secret")
    commands = []
    real_run = ipmi.run
    monkeypatch.setattr(ipmi, "run", lambda *words, **more: commands.append(words) or real_run(*words, **more))
    long = "Twenty-characters.20"
    with pytest.raises(LostReply) as lost, open_accounts(access, 1) as accounts:
        accounts.set_password(require_account(accounts, "admin"), long)
    assert str(lost.value).endswith("did not answer")
    assert commands[-1][-2:] == ("exec", "/dev/stdin")
    assert passwords.find_working(replace(access, password=""), ["secret", long], 5) == long
