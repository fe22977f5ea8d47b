"""`--model`: files that stand in for the models uploaded to a service."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from henka.errors import InputError
from henka.fitted import Model
from henka.monitor.settings import Settings
from henka_service.config import Config
from henka_service.engine.attached import choose
from henka_service.files.table import Warn
from henka_service.tables.model_file import read_model


def read_models(given: Sequence[str], config: Config) -> dict[str, Model]:
    """Each is NAME=FILE, or a file whose stem is the name."""
    models = {}
    for text in given:
        name, equals, path = text.partition("=")
        if not equals or Path(text).is_file():
            name, path = Path(text).stem, text
        if name in models:
            raise InputError(f"--model gives {name} twice")
        if config.models and name not in config.models:
            raise InputError(f"no rule attaches a model named {name}; give it as {min(config.models)}={path}")
        models[name] = read_model(Path(path))
    if len(models) > 1 and not config.models:
        raise InputError("with several models, rules must say which stream gets which, as in `model: NAME`")
    return models


class Attacher:
    """If no rule names a model, the one that is given goes to every stream that it fits."""

    def __init__(self, models: Mapping[str, Model], config: Config, warn: Warn) -> None:
        self._models, self._warn = models, warn
        self._default = None if config.models else next(iter(models), None)
        self.attach = cache(self._attach)

    def _attach(self, settings: Settings, variables: tuple[str, ...]) -> tuple[Settings, Model | None]:
        if not (name := settings.model or self._default):
            return settings, None
        model = self._models.get(name)
        settings, problem = choose(settings, variables, name, model or f"was not given; add --model {name}=FILE")
        if problem:
            self._warn(f"a stream of {', '.join(variables) or 'one number'} is {problem}")
        return settings, model if settings.model else None
