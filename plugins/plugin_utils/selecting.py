"""What the modules that act on many machines share."""

from ..module_utils import machine_reports
from ..module_utils.api import ApiError, Json
from ..module_utils.errors import MetalError
from ..module_utils.name_ranges import fold
from .api_action import ApiAction

_MAX_QUOTED = 10


def selection_of(args: Json) -> Json:
    """Return the API's fields for the options of the doc fragment `selection`."""
    selection = {name: args[name] for name in ("machines", "rack", "profile", "labels") if name in args}
    return selection | ({"state": args["machine_state"].upper()} if "machine_state" in args else {})


class ManyAction(ApiAction):
    """For a module with the doc fragments `selection` and `api.waiting`. Its `act` calls `command`."""

    def command(self, target: str, body: Json) -> None:
        """Send a request for the chosen machines, and return `machines` and `clusters`. Check mode is its dry run."""
        is_dry = self._task.check_mode
        self.result |= {"machines": [], "clusters": []}
        try:
            answer = self.api.call("POST", target, selection_of(self.args) | body, dry_run=is_dry)
        except ApiError as error:
            if error.body.get("code") == "nothing_to_do":
                return
            raise
        report = answer["plan"] if is_dry else answer
        lines = report["machines"]
        touched = [line for line in lines if line["outcome"] in ("started", "done")]
        self.result |= {"changed": bool(touched), "machines": lines, "clusters": report["clusters"]}
        if self._task.diff and touched:
            self.result["diff"] = {"prepared": "\n".join(map(_worded, touched))}
        if self.args["wait"] and not is_dry:
            machine_reports.follow(self.api, lines, self.args["timeout_seconds"])
            self._require_success(lines, "failed", "refused", "started")
        else:
            self._require_success(lines, "refused")

    def _require_success(self, lines: list[Json], *bad_outcomes: str) -> None:
        bad = [line for line in lines if line["outcome"] in bad_outcomes]
        if bad:
            names = fold(line["name"] for line in bad)
            reasons = "; ".join(map(_worded, bad[:_MAX_QUOTED]))
            raise MetalError(f"{len(bad)} of {len(lines)} machines did not succeed ({names}). {reasons}")


def _worded(line: Json) -> str:
    return ": ".join(filter(None, (line["name"], line["outcome"], line["detail"])))
