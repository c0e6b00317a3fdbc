"""The bmc_account module."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..module_utils.bmc import passwords
from ..module_utils.bmc.access import Access, LoginRefused, LostReply
from ..module_utils.bmc.accounts import Account, Accounts, RedfishAccounts, open_accounts, require_account
from ..module_utils.errors import MetalError
from ..plugin_utils.controller_action import BmcAction, Result, outcome

_PROPERTIES = {"role": "RoleId", "enabled": "Enabled"}


def _redfish(accounts: Accounts) -> RedfishAccounts:
    if not isinstance(accounts, RedfishAccounts):
        raise MetalError(f"{accounts.name} speaks IPMI, over which only the password of an account is changed")
    return accounts


def _shown(account: Account | None) -> Result:
    return {"account": account.username, "role": account.role, "enabled": account.enabled} if account else {}


class ActionModule(BmcAction):
    options = {
        "account": {},
        "new_password": {"no_log": True},
        "update_password": {"choices": ["always", "on_create"], "default": "always", "no_log": False},
        "role": {},
        "enabled": {"type": "bool"},
        "state": {"choices": ["present", "absent"], "default": "present"},
        "timeout_seconds": {"type": "int", "default": 60},
    }

    def act_through(self, access: Access, args: dict[str, Any]) -> Result:
        if args["account"] in (None, access.username):
            return self._change_own(access, args)
        with open_accounts(access, args["timeout_seconds"]) as accounts:
            account = accounts.find(args["account"])
            if args["state"] == "absent":
                return self._remove(accounts, account)
            if account is None:
                return self._create(_redfish(accounts), args)
            return self._change_other(accounts, account, replace(access, username=account.username), args)

    def _change_own(self, access: Access, args: dict[str, Any]) -> Result:
        """The new password is tried first, since the BMC has it in every run but the first."""
        if args["state"] == "absent" or args["enabled"] is False or args["role"]:
            raise MetalError("the account that logs in is not removed, disabled or given a role; log in as another")
        seconds = args["timeout_seconds"]
        new = args["new_password"] if args["update_password"] == "always" else None
        if new and passwords.find_working(access, [new], seconds):
            return outcome(False, {}, {})
        with open_accounts(access, seconds) as accounts:
            account = require_account(accounts, access.username)
            if not new:
                return outcome(False, {}, {})
            self._set_password(accounts, account, new)
        if not self._task.check_mode:
            _require_it_works(replace(access, password=new), seconds)
        return outcome(True, {"password": "the old one"}, {"password": "the new one"})

    def _set_password(self, accounts: Accounts, account: Account, password: str) -> None:
        accounts.limits().require(password, accounts.name)
        if not self._task.check_mode:
            with suppress(LostReply, LoginRefused):  # the login that follows tells
                accounts.set_password(account, password)

    def _change_other(self, accounts: Accounts, account: Account, as_it: Access, args: dict[str, Any]) -> Result:
        seconds = args["timeout_seconds"]
        differing = {name: args[name] for name in _PROPERTIES if args[name] not in (None, getattr(account, name))}
        wanted = replace(account, **differing)
        if differing:
            redfish = _redfish(accounts)
            if not self._task.check_mode:
                redfish.change(account, {_PROPERTIES[name]: value for name, value in differing.items()})
                _require_it_reads_back(redfish, wanted)
        result = outcome(bool(differing), _shown(account), _shown(wanted))
        new = args["new_password"] if args["update_password"] == "always" else None
        can_log_in = wanted.enabled is not False
        if new and not (can_log_in and passwords.find_working(as_it, [new], seconds)):
            self._set_password(accounts, account, new)
            if can_log_in and not self._task.check_mode:
                _require_it_works(replace(as_it, password=new), seconds)
            result = outcome(True, _shown(account), _shown(wanted) | {"password": "the new one"})
        return result

    def _create(self, accounts: RedfishAccounts, args: dict[str, Any]) -> Result:
        if not (args["new_password"] and args["role"]):
            raise MetalError(
                f"{accounts.name} has no account {args['account']!r}; making it takes new_password and role"
            )
        accounts.limits().require(args["new_password"], accounts.name)
        wanted = Account("", args["account"], args["role"], args["enabled"] is not False)
        if not self._task.check_mode:
            with suppress(LostReply):
                accounts.create(wanted.username, args["new_password"], args["role"], bool(wanted.enabled))
            _require_it_reads_back(accounts, wanted)
        return outcome(True, {}, _shown(wanted))

    def _remove(self, accounts: Accounts, account: Account | None) -> Result:
        if account is None:
            return outcome(False, {}, {})
        redfish = _redfish(accounts)
        if not self._task.check_mode:
            with suppress(LostReply):
                redfish.remove(account)
            if redfish.find(account.username):
                raise MetalError(f"{accounts.name} still has the account {account.username!r}")
        return outcome(True, _shown(account), {})


def _require_it_reads_back(accounts: RedfishAccounts, wanted: Account) -> None:
    found = accounts.find(wanted.username)
    if _shown(found) != _shown(wanted):
        raise MetalError(f"{accounts.name} did not apply the change: it shows {_shown(found) or 'no such account'}")


def _require_it_works(access: Access, seconds: float) -> None:
    if not passwords.find_working(access, [access.password], seconds):
        raise MetalError(
            f"the BMC was sent the new password of {access.username!r}, and refuses a login with it. "
            "Keep both passwords, and run this again in a few minutes"
        )
