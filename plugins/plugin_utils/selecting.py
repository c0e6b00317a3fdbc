"""What the modules that act on many machines share."""

from ansible.utils.display import Display

from ..module_utils import machine_reports
from ..module_utils.api import ApiError, Json
from ..module_utils.errors import MetalError
from ..module_utils.name_ranges import fold
from .api_action import ApiAction

_MAX_QUOTED = 10
_CHOOSING = ("machines", "rack", "profile", "labels", "machine_state")


def selection_of(args: Json) -> Json:
    """Return the API's fields for the options of the doc fragment `selection`."""
    selection = {name: args[name] for name in ("machines", "rack", "profile", "labels") if name in args}
    return selection | ({"state": args["machine_state"].upper()} if "machine_state" in args else {})


class ChoosingAction(ApiAction):
    """For a module with the doc fragment `selection`."""

    def require_no_empty_choice(self, *others: str) -> None:
        """An empty option otherwise counts as not given, so an empty variable would widen the selection."""
        for name in (*_CHOOSING, *others):
            if name in self._task.args and name not in self.args:
                raise MetalError(f"{name} is empty; leave it out or give it omit, if it is not to choose anything")


class ManyAction(ChoosingAction):
    """For a module with the doc fragments `selection` and `selection.skipping`. Its `act` calls `command`.

    One that starts operations has `api.waiting` too.
    """

    def command(self, target: str, body: Json) -> None:
        """Send a request for the chosen machines, and return `machines` and `clusters`. Check mode is its dry run."""
        self.require_no_empty_choice()
        is_dry = self._task.check_mode
        self.result |= {"machines": [], "clusters": []}
        try:
            answer = self.api.call(
                "POST", target, selection_of(self.args) | self.pick("skip_refused") | body, dry_run=is_dry
            )
        except ApiError as error:
            if error.body.get("code") == "nothing_to_do":
                return
            raise
        report = answer["plan"] if is_dry else answer
        lines = report["machines"]
        self.result |= {"machines": lines, "clusters": report["clusters"]}
        if report.get("problem"):
            raise MetalError(report["problem"])
        touched = _having(lines, "started", "done")
        self.result["changed"] = bool(touched)
        if self._task.diff and touched:
            self.result["diff"] = {"prepared": "\n".join(map(_worded, touched))}
        if refused := _having(lines, "refused"):
            Display().warning(_summary(refused, "were skipped"))
        if self.args.get("wait") and not is_dry:
            machine_reports.follow(self.api, lines, self.args["timeout_seconds"])
            if unsuccessful := _having(lines, "failed", "started"):
                raise MetalError(_summary(unsuccessful, "did not succeed"))


def _having(lines: list[Json], *outcomes: str) -> list[Json]:
    return [line for line in lines if line["outcome"] in outcomes]


def _summary(lines: list[Json], what: str) -> str:
    reasons = "; ".join(map(_worded, lines[:_MAX_QUOTED]))
    return f"these machines {what}: {fold(line['name'] for line in lines)}. {reasons}"


def _worded(line: Json) -> str:
    return ": ".join(filter(None, (line["name"], line["outcome"], line["detail"])))
