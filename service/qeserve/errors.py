"""Errors that users can fix. The command line prints each as one line."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class QeserveError(Exception):
    """The message names the cause."""


class InputError(QeserveError, ValueError):
    """A text, option or file cannot be used as given."""


class BundleError(QeserveError):
    """A bundle is missing, damaged or of an unknown format."""


class ProviderError(QeserveError):
    """The chosen onnxruntime provider cannot run the bundle."""


def input_error(error: "ValidationError", name: str = "") -> InputError:
    """The first fault, with its place, such as `glossary[3].source`."""
    first = error.errors()[0]
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"])
    place = (name + "".join(parts)).removeprefix(".")
    # A validator's own message already says what is wrong with which value.
    return InputError(str(first.get("ctx", {}).get("error") or f"{place}: {first['msg']}"))


def missing_extra(error: ModuleNotFoundError, extra: str) -> str:
    return (
        f"{error.name} is missing. Install the `{extra}` extra: pip install '.[{extra}]' in a "
        "clone, or with the wheel's path in place of the dot"
    )


def explain_error(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def one_line(error: BaseException) -> str:
    return " ".join(str(error).split())
