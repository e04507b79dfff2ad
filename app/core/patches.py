"""Bodies for PATCH: what is left out stays as it is, and null clears."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError, create_model

from app.core.fields import Input, Model, field_error


def patch_for(model: type[BaseModel], name: str) -> type[Input]:
    """Rules about several fields wait for `patched`, which has all of them."""
    fields: dict[str, Any] = {
        key: (
            Annotated[(info.annotation, *info.metadata)] if info.metadata else info.annotation,
            Field(default_factory=lambda: None, description=info.description),
        )
        for key, info in model.model_fields.items()
    }
    return create_model(name, __base__=Input, **fields)


def patched(model: type[Model], stored: object, patch: BaseModel, **instead: Any) -> Model:
    """`instead` gives present values that `stored` does not hold under the same name."""
    present: Mapping[str, Any] = {key: getattr(stored, key) for key in model.model_fields}
    try:
        return model.model_validate({**present, **instead, **patch.model_dump(exclude_unset=True)})
    except ValidationError as error:
        raise field_error(error.errors()) from None
