"""A request, checked and turned into something to run."""

from dataclasses import dataclass
from pathlib import Path

from simcap.cli.config import Request, resolved
from simcap.cli.options import Options
from simcap.engine.experiment import Experiment
from simcap.engine.identity import run_name
from simcap.engine.named_code import UNTRUSTED, imported
from simcap.engine.settings import Settings
from simcap.errors import InputError, suggestion
from simcap.results.files import user_path

# Keys that do one job in different experiments.
_NEIGHBOURS = (
    "noise_var noise_std label_noise",
    "n_train train_sizes",
    "ridge ridges",
    "steps epochs max_epochs",
    "lr lr_fractions",
    "max_features features n_features max_degree degrees widths width hidden layer_sizes leaves",
)


@dataclass(frozen=True)
class Job:
    experiment: Experiment
    settings: Settings

    @classmethod
    def of(cls, request: Request) -> "Job":
        kind = experiment_class(request)
        UNTRUSTED.set(request.untrusted)
        known = [*kind.keys_by_name(), *Settings.keys_by_name(), *Options.defaults(), "out"]
        for key in request.values:
            if key not in known and not kind.key_for(key) and not Options.key_for(key):
                hint = _neighbour(kind, key) or suggestion(key, known)
                raise InputError(f"{key} is not a key of {request.choice}; {hint}")
        values = resolved(defaults(kind) | request.values)
        if unset := {k.name for k in kind.keys_by_name().values() if not k.prefix} - values.keys():
            key = min(unset)
            raise InputError(f"{key} has no default; add {key}= with a value")
        experiment = kind.from_dict({k: value for k, value in values.items() if kind.key_for(k)})
        settings = Settings(**{key: values[key] for key in Settings.keys_by_name()})
        asked = settings.replicates if "replicates" in request.values else None
        return cls(experiment, settings.replace(replicates=experiment.replicate_count(asked)))

    @property
    def name(self) -> str:
        return run_name(self.experiment, self.settings.seed)


def _neighbour(kind: type[Experiment], missing: str) -> str | None:
    """Which of the experiment's keys does the job of one that it lacks."""
    keys = kind.keys_by_name()
    for group in (group for group in map(str.split, _NEIGHBOURS) if missing in group):
        if name := next((name for name in group if name in keys), None):
            return f"here {name} does that job: {keys[name].help}".rstrip(".: ")
        if "over" in keys:
            return "write a learner's key as learner.KEY= or over.KEY=, a source's as dataset.KEY="
    return None


def defaults(kind: type[Experiment]) -> dict[str, object]:
    return kind.defaults() | Settings.defaults() | {"replicates": kind.default_replicates}


def options_of(request: Request) -> Options:
    """The keys that are meant for the command. An experiment's own key of the same name wins."""
    kind = experiment_class(request)
    given = {k: v for k, v in request.values.items() if Options.key_for(k) and not kind.key_for(k)}
    return Options.from_dict(given)


def output_folder(request: Request, out: str | None, name: str) -> Path:
    """The ``out`` of the command or else of the config file; failing both, ``name`` in outputs/."""
    out = out or request.values.get("out")
    if out is None:
        return Path("outputs", request.choice, name)
    values = defaults(experiment_class(request)) | request.values
    return user_path(str(resolved(values | {"out": out})["out"]))


def experiment_class(request: Request) -> type[Experiment]:
    kind = imported("_target_", request.target)
    if not (isinstance(kind, type) and issubclass(kind, Experiment)):
        raise InputError(f"_target_={request.target} must name a subclass of simcap.Experiment")
    return kind
