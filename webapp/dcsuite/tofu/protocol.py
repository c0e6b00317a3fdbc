"""The calls of the plugin protocol that `tf` does not answer as this provider needs.

It shows a resource neither its configuration nor the plan of a create or a destroy. It also takes an unknown value of
which something is known, such as "${other.id}-data", for a known one.
"""

from typing import Any

import msgpack
from tf.gen import tfplugin_pb2 as pb
from tf.provider import ProviderServicer
from tf.types import Unknown
from tf.utils import Diagnostics, to_dynamic_value

from .provider import Provider
from .reporting import reported


def _decoded(value: bytes) -> Any:
    """Every extension of MessagePack stands for an unknown value here."""
    return msgpack.unpackb(value, ext_hook=lambda code, data: Unknown) if value else None


class Servicer(ProviderServicer):
    app: Provider

    def GetProviderSchema(self, request: Any, context: Any) -> Any:
        response = super().GetProviderSchema(request, context)
        response.server_capabilities.plan_destroy = True
        response.server_capabilities.get_provider_schema_optional = True
        return response

    def PlanResourceChange(self, request: Any, context: Any) -> Any:
        """tofu plans a replacement as a change, and then as a create that gets the private data of that change.

        Nothing else tells the provider of `-replace`, so that data is the state of what would be replaced.
        """
        resource = self.app.resource_named(request.type_name)
        prior = _decoded(request.prior_state.msgpack)
        diagnostics = Diagnostics()
        response = pb.PlanResourceChange.Response()
        with reported(diagnostics, f"The plan for the {resource.noun} is refused"):
            if _decoded(request.proposed_new_state.msgpack) is None:
                resource.require_deletable(prior)
                response.planned_state.CopyFrom(request.proposed_new_state)
            else:
                planned, replacing = resource.make_plan(prior, _decoded(request.config.msgpack))
                if prior:
                    response.planned_private = request.prior_state.msgpack
                elif request.prior_private:
                    resource.require_replaceable(_decoded(request.prior_private), planned)
                response.planned_state.CopyFrom(to_dynamic_value(planned))
                for name in replacing:
                    response.requires_replace.add().steps.add(attribute_name=name)
        response.diagnostics.extend(diagnostics.to_pb())
        return response

    def StopProvider(self, request: Any, context: Any) -> Any:
        """Have the calls that wait return, each with what it has done so far."""
        self.app.stopping.set()
        return pb.StopProvider.Response()
