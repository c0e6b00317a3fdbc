"""A connection to one host, made from its variables as Ansible makes one for a task."""

import threading
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.playbook.play_context import PlayContext
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import become_loader, connection_loader

Json = dict[str, Any]

# Ansible's loaders, caches and templating expect one thread. Waiting for a host never happens under this lock.
ANSIBLE_LOCK = threading.RLock()


class Link(ActionBase):
    """Runs modules and commands on a host, by the means that Ansible gives every action plugin."""

    def __init__(self, action: ActionBase, variables: Json, keywords: Json) -> None:
        """`keywords` are the task's, such as its remote user."""
        self._variables = variables
        self._keywords = keywords
        with ANSIBLE_LOCK:
            templar = action._templar.copy_with_new_env(available_variables=variables)
            play_context = PlayContext(play=action._task.get_play())
            play_context.remote_addr = variables["inventory_hostname"]
            super().__init__(action._task, None, play_context, action._loader, templar)
            self._connection = self._open_connection()

    def run(self, tmp: str | None = None, task_vars: Json | None = None) -> Json:
        raise NotImplementedError("a link is never a task's action")

    def _chosen(self, variable: str, keyword: Any) -> Any:
        return self._templar.template(self._variables[variable]) if variable in self._variables else keyword

    def _configure(self, kind: str, plugin: Any) -> None:
        names = constants.config.get_plugin_vars(kind, plugin._load_name)
        given = {name: self._templar.template(self._variables[name]) for name in names if name in self._variables}
        plugin.set_options(task_keys=self._keywords, var_options=given)

    def _open_connection(self) -> Any:
        name = self._chosen("ansible_connection", self._task.connection)
        connection = connection_loader.get(name, self._play_context)
        if connection is None:
            raise AnsibleError(f"there is no connection plugin {name}")
        self._configure("connection", connection)
        self._configure("shell", connection._shell)
        if boolean(self._chosen("ansible_become", self._task.become) or False):
            become = become_loader.get(self._chosen("ansible_become_method", self._task.become_method))
            self._configure("become", become)
            connection.set_become_plugin(become)
        return connection

    def _configure_module(self, *arguments: Any, **options: Any) -> Any:
        with ANSIBLE_LOCK:
            return super()._configure_module(*arguments, **options)

    @property
    def connection(self) -> Any:
        return self._connection

    def run_module(self, name: str, arguments: Json) -> Json:
        try:
            return dict(self._execute_module(name, arguments, task_vars=self._variables))
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)

    def run_command(self, command: str) -> Json:
        """Return `rc`, `stdout` and `stderr`. It needs no Python on the host."""
        return dict(self._low_level_execute_command(command, executable=False))
