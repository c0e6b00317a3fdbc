"""The provider for OpenTofu and Terraform. It is a client of the API, and needs the extra `tofu`.

Who does what:
- `serving` and `protocol` speak the plugin protocol, on the package `tf`.
- `resource` plans and applies for every kind. A kind's own file names its attributes and makes its requests.
- `control_plane` sends the requests, and waits.

What must stay true:
- What was accepted reaches the state, whatever happens afterwards. It is tainted only if its operation has failed.
- Nothing is adopted by its name, so no two resources ever manage one thing.
- In a refresh, only the control plane's word that a thing was deleted makes it gone. An error, such as a 404, does not.
- Whatever erases data needs an opt-in, and is refused in the plan without it.
"""
