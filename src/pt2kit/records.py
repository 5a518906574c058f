"""Stands in for `dataclasses`, which a command on a small file then never imports.

The classes are real dataclasses, made in the same way as the generated ones.
"""

from typing import TYPE_CHECKING

from pt2schema._decorators import field
from pt2schema._deferred import Pending, deferred

__all__ = ["asdict", "dataclass", "field", "fields", "is_dataclass", "replace"]

if TYPE_CHECKING:
    from dataclasses import asdict, dataclass, fields, is_dataclass, replace
else:

    def dataclass(cls=None, /, **options):
        return deferred(cls, **options) if cls else lambda x: deferred(x, **options)

    def is_dataclass(value):
        classes = (value if isinstance(value, type) else type(value)).__mro__
        return any("__dataclass_fields__" in vars(cls) for cls in classes)

    def replace(value, /, **changes):
        init = vars(type(value)).get("__init__")
        if type(init) is Pending and init.recipe.is_plain:
            kept = {name: getattr(value, name) for name in init.recipe.taken}
            return type(value)(**kept | changes)
        import dataclasses

        return dataclasses.replace(value, **changes)

    def asdict(value):
        import dataclasses

        return dataclasses.asdict(value)

    def fields(value):
        import dataclasses

        return dataclasses.fields(value)
