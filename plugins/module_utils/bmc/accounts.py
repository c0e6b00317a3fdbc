"""A BMC's own accounts. Redfish can make, change and remove them; over IPMI only a password is changed."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property

from . import inventory, refusals
from .access import Access, BmcError, Json, LostReply, PasswordChangeRequired, origin
from .ipmi import Ipmi
from .passwords import IPMI_LONGEST, Limits, PasswordRejected
from .session import Session, link
from .system import find_host
from .transport import Reply

# For BMCs that state no limit, by the vendor's key under Oem in the service's root.
_LONGEST_BY_VENDOR = {"Dell": 20, "Supermicro": 19, "Ami": 20, "Hpe": 39}
_NOT_ALLOWED = (405, 501)

_APPLICATION = 0x06
_GET_USER_ACCESS = 0x44
_GET_USER_NAME = 0x46
_SET_USER_PASSWORD = 0x47
_THIS_CHANNEL = 0x0E
_SET = 0x02
_AS_20_BYTES = 0x80
_IPMI_SHORT_PASSWORD = 16  # bytes


@dataclass(frozen=True)
class Account:
    place: str  # its URI, or over IPMI its number
    username: str
    role: str | None = None
    enabled: bool | None = None


def _account_from(resource: Json) -> Account:
    return Account(
        resource["@odata.id"], resource.get("UserName") or "", resource.get("RoleId"), resource.get("Enabled")
    )


@dataclass
class RedfishAccounts:
    session: Session
    expired: PasswordChangeRequired | None = None  # then the BMC shows only our own account

    @property
    def name(self) -> str:
        return self.session.name

    @cached_property
    def _service(self) -> Json:
        uri = link(self.session.root, "AccountService")
        if not uri:
            raise BmcError(f"{self.name} has no account service")
        reply = self.session.request("GET", uri)
        if reply.status == 403 and reply.mentions("PasswordChangeRequired"):
            self.expired = refusals.password_change_required(self.name, self.session.access.username, reply)
            return {}
        return self.session.expect(reply, "show its account service").body

    def _listed(self) -> Iterator[Account]:
        for entry in self.session.entries(link(self._service, "Accounts")):
            resource = self.session.read_if_present(link(entry))
            if resource:
                yield _account_from(resource)

    def serial(self) -> str | None:
        return None if self.expired else inventory.identity(find_host(self.session))["serial"]

    def limits(self) -> Limits:
        vendors = self.session.root.get("Oem") or {}
        known = [longest for vendor, longest in _LONGEST_BY_VENDOR.items() if vendor in vendors]
        return Limits(
            self._service.get("MinPasswordLength") or Limits.shortest,
            self._service.get("MaxPasswordLength") or min(known, default=Limits.longest),
        )

    def find(self, username: str) -> Account | None:
        if self._service or not self.expired:
            return next((account for account in self._listed() if account.username == username), None)
        if username != self.session.access.username or not self.expired.account_uri:
            raise self.expired
        return Account(self.expired.account_uri, username)

    def _expect(self, reply: Reply, wanted: str, sent: Json) -> None:
        """Raise with the BMC's own words, in which some repeat the password that they were sent."""
        if reply.ok:
            return
        words = self.session.describe(reply).replace(sent.get("Password", "\0"), "********")
        kind = PasswordRejected if "Password" in sent and reply.status < 500 else BmcError
        raise kind(f"{self.name} did not {wanted}: {words}")

    def change(self, account: Account, changes: Json) -> None:
        self._expect(self.session.patch(account.place, changes), f"change the account {account.username!r}", changes)

    def set_password(self, account: Account, password: str) -> None:
        """Any error but `PasswordRejected` leaves it open which password the account has."""
        self.limits().require(password, self.name)
        self.change(account, {"Password": password})

    def create(self, username: str, password: str, role: str, enabled: bool) -> None:
        self.limits().require(password, self.name)
        wanted = {"UserName": username, "Password": password, "RoleId": role, "Enabled": enabled}
        reply = self.session.request("POST", str(link(self._service, "Accounts")), wanted)
        if reply.status in _NOT_ALLOWED:  # iDRAC has sixteen fixed slots, of which the first is reserved
            empty = next((slot for slot in list(self._listed())[1:] if not slot.username), None)
            if empty is None:
                raise BmcError(f"{self.name} has no room for another account")
            reply = self.session.patch(empty.place, wanted)
        self._expect(reply, f"make the account {username!r}", wanted)

    def remove(self, account: Account) -> None:
        reply = self.session.request("DELETE", account.place)
        if reply.status in _NOT_ALLOWED:  # iDRAC empties a slot only once it is disabled
            self.change(account, {"Enabled": False})
            reply = self.session.patch(account.place, {"UserName": ""})
        self._expect(reply, f"remove the account {account.username!r}", {})


@dataclass
class IpmiAccounts:
    bmc: Ipmi

    @property
    def name(self) -> str:
        return self.bmc.name

    def serial(self) -> str | None:
        return self.bmc.identity()["serial"]

    def limits(self) -> Limits:
        return Limits(longest=IPMI_LONGEST)

    def find(self, username: str) -> Account | None:
        slot_count = self.bmc.raw(_APPLICATION, _GET_USER_ACCESS, _THIS_CHANNEL, 1)[0] & 0x3F
        for number in range(1, slot_count + 1):
            told = self.bmc.optional("raw", hex(_APPLICATION), hex(_GET_USER_NAME), str(number))  # some refuse if empty
            if bytes.fromhex(told).rstrip(b"\0") == username.encode():
                return Account(str(number), username)
        return None

    def set_password(self, account: Account, password: str) -> None:
        """Any error but `PasswordRejected` leaves it open which password the account has."""
        self.limits().require(password, self.name)
        is_long = len(password.encode()) > _IPMI_SHORT_PASSWORD
        user = int(account.place) | (_AS_20_BYTES if is_long else 0)
        padded = password.encode().ljust(IPMI_LONGEST if is_long else _IPMI_SHORT_PASSWORD, b"\0")
        try:
            self.bmc.raw_with_a_secret(_APPLICATION, _SET_USER_PASSWORD, user, _SET, *padded)
        except LostReply:
            raise
        except BmcError as error:
            raise PasswordRejected(str(error)) from None


Accounts = RedfishAccounts | IpmiAccounts


@contextmanager
def open_accounts(access: Access, seconds: float) -> Iterator[Accounts]:
    """Log in, also to a new BMC that allows nothing until its password is changed."""
    if origin(access.address).startswith("ipmi:"):
        yield IpmiAccounts(Ipmi(access, seconds, seconds))
        return
    with ExitStack() as stack:
        try:
            accounts = RedfishAccounts(stack.enter_context(Session(access, seconds, seconds)))
        except PasswordChangeRequired as expired:
            accounts = RedfishAccounts(stack.enter_context(Session(access, seconds, seconds, basic=True)), expired)
        yield accounts


def require_account(accounts: Accounts, username: str) -> Account:
    account = accounts.find(username)
    if account is None:
        raise BmcError(f"{accounts.name} lists no account {username!r}. One from a directory cannot be changed here")
    return account
