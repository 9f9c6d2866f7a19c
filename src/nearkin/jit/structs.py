"""The type that `memory.pointers` gives a named tuple."""

import hashlib
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_getattr_generic, models, register_model


class Struct(types.Type):
    """A named tuple as one value. Numba's own is taken apart at every use, and compiles slowly."""

    def __init__(self, members: dict[str, Any]) -> None:
        self.members = members
        super().__init__(f"Struct{hashlib.sha256(repr(members).encode()).hexdigest()[:16]}")


@register_model(Struct)
class _StructModel(models.PrimitiveModel):
    def __init__(self, manager: Any, struct: Struct) -> None:
        members = [manager.lookup(member).get_value_type() for member in struct.members.values()]
        super().__init__(manager, struct, ir.LiteralStructType(members))


@infer_getattr
class _StructMembers(AttributeTemplate):
    key = Struct

    def generic_resolve(self, struct: Struct, name: str) -> Any:
        return struct.members.get(name)


@lower_getattr_generic(Struct)
def _member(context: Any, builder: Any, struct: Struct, value: Any, name: str) -> Any:
    return builder.extract_value(value, list(struct.members).index(name))
