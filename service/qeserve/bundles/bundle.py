"""Reading and writing bundles. Neither unpickles or runs anything."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import orjson
from pydantic import ValidationError

from qeserve.bundles.manifest import FORMAT_VERSION, Manifest
from qeserve.errors import BundleError, InputError
from qeserve.zstandard import zstd

DEFAULT_MODEL = "accurate"
MANIFEST_FILE = "manifest.json"

_PACKAGE = Path(__file__).parents[1]
# The shipped bundles are inside the package in a wheel, and at the top of a checkout.
SHIPPED = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parents[1] / "models"


@dataclass(frozen=True)
class Bundle:
    """A model in memory, so that the bytes that were checked are the bytes that run."""

    manifest: Manifest
    files: dict[str, bytes]

    @classmethod
    def seal(cls, manifest: Manifest, files: dict[str, bytes]) -> Self:
        """A bundle whose manifest holds the hashes of these files."""
        hashes = {name: hashlib.sha256(files[name]).hexdigest() for name in sorted(files)}
        changes = {"files": hashes, "format_version": FORMAT_VERSION}
        return cls(manifest.model_copy(update=changes), files)

    @classmethod
    def load(cls, model: str | os.PathLike[str]) -> Self:
        """Read the shipped bundle of this name, or the bundle in this folder."""
        folder = find(model)
        manifest = read_manifest(folder)
        return cls(manifest, {name: _read(folder, manifest, name) for name in manifest.files})

    def save(self, folder: Path, *, overwrite: bool = False) -> None:
        """Write the folder whole or not at all."""
        check_destination(folder, overwrite=overwrite)
        folder = folder.resolve()
        folder.parent.mkdir(parents=True, exist_ok=True)
        manifest = self.manifest.model_dump_json(indent=2).encode() + b"\n"
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=f".{folder.name}.") as scratch:
            staged = Path(scratch, "new")
            staged.mkdir()
            for name, content in {**self.files, MANIFEST_FILE: manifest}.items():
                stored = zstd.compress(content) if name in self.manifest.compressed else content
                (staged / self.manifest.stored_name(name)).write_bytes(stored)
            if folder.exists():
                folder.rename(Path(scratch, "old"))
            staged.rename(folder)


def read_manifest(folder: Path) -> Manifest:
    with _named(folder):
        return _parse((folder / MANIFEST_FILE).read_bytes())


def check_files(folder: Path, manifest: Manifest) -> None:
    """Refuse a damaged bundle, with only one of its files in memory at a time."""
    for name in manifest.files:
        _read(folder, manifest, name)


def _read(folder: Path, manifest: Manifest, name: str) -> bytes:
    path = folder / manifest.stored_name(name)
    with _named(folder):
        content = path.read_bytes()
        try:
            content = zstd.decompress(content) if name in manifest.compressed else content
        except zstd.ZstdError:
            raise BundleError(f"{path.name} is damaged: it cannot be unpacked") from None
        if hashlib.sha256(content).hexdigest() != manifest.files[name]:
            raise BundleError(f"{path.name} is damaged: its SHA-256 is not the manifest's")
    return content


@contextmanager
def _named(folder: Path) -> Iterator[None]:
    """Any failure to read the bundle becomes a `BundleError` that names it."""
    try:
        yield
    except OSError as error:
        reason = f"cannot read {Path(error.filename).name}: {error.strerror}"
        raise BundleError(f"bundle {folder}: {reason}") from None
    except BundleError as error:
        raise BundleError(f"bundle {folder}: {error}") from None


def check_destination(folder: Path, *, overwrite: bool) -> None:
    """Allow replacing only a bundle, and only with `overwrite`."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not (folder / MANIFEST_FILE).is_file():
        raise InputError(f"{folder} exists and is not a bundle: choose another folder")
    if not overwrite:
        raise InputError(f"{folder} already holds a bundle: pass --overwrite to replace it")
    manifest = _parse((folder / MANIFEST_FILE).read_bytes())
    own = {MANIFEST_FILE, *map(manifest.stored_name, manifest.files)}
    if others := {path.name for path in folder.iterdir()} - own:
        raise InputError(f"{folder} holds {min(others)}, which is no part of its bundle: move it")


def find(model: str | os.PathLike[str]) -> Path:
    """The folder of a shipped model's name, or of a path."""
    shipped = sorted(path.parent.name for path in SHIPPED.glob(f"*/{MANIFEST_FILE}"))
    if isinstance(model, str) and model in shipped:
        return SHIPPED / model
    if not Path(model).is_dir():
        raise BundleError(
            f"no model {os.fspath(model)!r}: give a bundle's folder or one of: {', '.join(shipped)}"
        )
    return Path(model).resolve()


def _parse(content: bytes) -> Manifest:
    try:
        fields = orjson.loads(content)
    except orjson.JSONDecodeError as error:
        raise BundleError(f"{MANIFEST_FILE} is not valid JSON: {error}") from None
    version = fields.get("format_version") if isinstance(fields, dict) else None
    if version not in range(1, FORMAT_VERSION + 1):
        raise BundleError(
            f"format version {version!r} is unknown: this release reads 1 to {FORMAT_VERSION}"
        )
    try:
        manifest = Manifest.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"])) or "files"
        raise BundleError(f"{MANIFEST_FILE} is damaged: {field}: {first['msg']}") from None
    if not (manifest.files and manifest.references):
        raise BundleError(f"{MANIFEST_FILE} is damaged: it needs files and reference pairs")
    return manifest
