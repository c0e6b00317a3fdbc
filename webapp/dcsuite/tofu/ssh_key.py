"""The resource dcsuite_ssh_key."""

from ansible_collections.dcsuite.metal.plugins.module_utils import public_keys
from ansible_collections.dcsuite.metal.plugins.module_utils.api import Json, path
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from .attributes import ID, TEXT, State, chosen, given, required, shown
from .resource import Accepted, Resource, taken


def on_one_line(name: str, text: str) -> str:
    """Return a public key as the API spells it. A private one is refused before a plan can print it."""
    if public_keys.is_private(text):
        raise MetalError(f"{name}: this is a private key; give the public one, from the file that ends in .pub")
    return " ".join(public_keys.in_openssh_form(text).split())


class SshKey(Resource):
    """A saved key of the token's user, which that user's new clusters admit by default."""

    noun = "SSH key"
    fields = (
        ID,
        chosen("name", TEXT, "A label for people.", is_fixed=True),
        required("public_key", TEXT, "In OpenSSH's form, or as PuTTY saves it.", is_fixed=True, meaning=on_one_line),
        shown("user_id", TEXT, "Whose key it is."),
    )

    def _saved_keys(self) -> list[Json]:
        return list(self.site.api.every(path("ssh-keys")))

    def identify(self, key: str) -> State:
        return self.only_named(key, self._saved_keys())

    def look_up(self, state: State) -> State | None:
        """Another user's list says nothing of this key."""
        user_id = self.site.api.get(path("whoami"), brief=True)["user"]["id"]
        if state["user_id"] not in (None, user_id):
            raise MetalError(
                f"the key {state['name']} was saved by the user {state['user_id']}, whose token this is not"
            )
        found = next((one for one in self._saved_keys() if one["id"] == state["id"]), None)
        return found and given(found, "name", "public_key") | {"user_id": user_id}

    def request(self, planned: State) -> Accepted:
        """The API would answer with a key that is saved already, and a destroy would then remove what is another's."""
        line = on_one_line("public_key", planned["public_key"])
        with self.site.lock("ssh key", line):
            for saved in self._saved_keys():
                if saved["public_key"] == line:
                    raise taken(f"you have saved this key as {saved['name']}", saved["id"])
            return Accepted(self.site.send("POST", path("ssh-keys"), given(planned, "name", "public_key"))["id"])

    def remove(self, prior: State) -> None:
        if self.look_up(prior):
            self.site.send("DELETE", path("ssh-keys", prior["id"]))
