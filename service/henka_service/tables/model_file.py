"""A model's file on disk."""

from pathlib import Path

from henka.errors import InputError
from henka.fitted import LARGEST_FILE, Model, ModelFileError


def read_model(path: Path) -> Model:
    try:
        with path.open("rb") as file:
            return Model.from_bytes(file.read(LARGEST_FILE + 1))
    except (OSError, ModelFileError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def write_model(path: Path, model: Model) -> None:
    try:
        path.write_bytes(model.to_bytes())
    except OSError as error:
        raise InputError(f"{path}: cannot write the model: {error.strerror}") from None
