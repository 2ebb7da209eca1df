"""Command-line flags from the fields of a pydantic model or a dataclass."""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Annotated, Any, TypeVar, get_type_hints

import typer
from pydantic import BaseModel

Command = TypeVar("Command", bound=Callable[..., None])


def with_flags(model: type[BaseModel], *, env_prefix: str = "") -> Callable[[Command], Command]:
    """Give a command a flag for each field, whose unchecked value arrives in its `**kwargs`.

    A command can declare one of these flags itself, to give it another name, type or default.
    """
    # Without their validators, since the command checks the values against the model.
    types = get_type_hints(model)

    def decorate(command: Command) -> Command:
        own = inspect.signature(command).parameters
        parameters = [p for p in own.values() if p.kind is not p.VAR_KEYWORD]
        for name, field in model.model_fields.items():
            if name not in own:
                variable = f"{env_prefix}{name.upper()}" if env_prefix else None
                option = typer.Option(help=field.description, envvar=variable)
                annotation: Any = Annotated[types[name], option]
                kind = inspect.Parameter.KEYWORD_ONLY
                default = field.get_default(call_default_factory=True)
                parameters.append(
                    inspect.Parameter(name, kind, default=default, annotation=annotation)
                )
        _set_parameters(command, parameters)
        return command

    return decorate


def with_fields(group: type) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the fields of a dataclass as flags, and pass them as its first argument."""
    fields = inspect.signature(group).parameters

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def wrapper(**options: Any) -> None:
            command(group(**{name: options.pop(name) for name in fields}), **options)

        _, *rest = inspect.signature(command).parameters.values()
        own = [p for p in rest if p.kind is not p.VAR_KEYWORD]
        _set_parameters(wrapper, (p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *fields.values())))
        return wrapper

    return decorate


def _set_parameters(command: Callable[..., None], parameters: Iterable[inspect.Parameter]) -> None:
    """Typer takes flags from a function's signature, and has no public way to add others."""
    signature = inspect.Signature(list(parameters))
    command.__signature__ = signature  # type: ignore[attr-defined]
    command.__annotations__ = {p.name: p.annotation for p in signature.parameters.values()}
