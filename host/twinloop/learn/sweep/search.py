"""A search with Optuna. It keeps no state: given the same scores, it makes the same choices."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from twinloop.core.errors import missing_extra
from twinloop.learn.sweep.file import Range, Search, Value

try:
    import optuna
except ModuleNotFoundError as missing:
    raise missing_extra("A search", "sweep") from missing

SIGNIFICANT_FIGURES = 3

Trial = dict[str, Value]
# None for a trial that failed.
Score = Callable[[Sequence[Trial]], Sequence[float | None]]


def run_search(search: Search, score: Score) -> Trial | None:
    """Returns the best trial, if any could be scored."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = (
        optuna.samplers.TPESampler(seed=search.seed, constant_liar=True)
        if search.sampler == "tpe"
        else optuna.samplers.RandomSampler(search.seed)
    )
    study = optuna.create_study(
        sampler=sampler, direction="maximize" if search.goal == "highest" else "minimize"
    )
    space = {key: _distribution(span) for key, span in search.space.items()}
    for first in range(0, search.trials, search.batch):
        asked = [study.ask(space) for _ in range(min(search.batch, search.trials - first))]
        scores = score([_rounded(trial.params, search) for trial in asked])
        for trial, value in zip(asked, scores, strict=True):
            study.tell(trial, value, optuna.trial.TrialState.FAIL if value is None else None)
    if all(trial.value is None for trial in study.trials):
        return None
    return _rounded(study.best_params, search)


def extremes(search: Search) -> list[Trial]:
    """Trials that between them have each choice, and both ends of each range."""
    ends: dict[str, Any] = {k: r.choices or (r.low, r.high) for k, r in search.space.items()}
    first = {key: values[0] for key, values in ends.items()}
    return [first | {key: value} for key, values in ends.items() for value in values]


def _distribution(span: Range) -> optuna.distributions.BaseDistribution:
    if isinstance(span.choices, list):
        return optuna.distributions.CategoricalDistribution(span.choices)
    assert span.low is not None and span.high is not None
    if isinstance(span.low, int) and isinstance(span.high, int):
        return optuna.distributions.IntDistribution(span.low, span.high, span.log)
    return optuna.distributions.FloatDistribution(span.low, span.high, span.log)


def _rounded(params: Mapping[str, Value], search: Search) -> Trial:
    """So that the value in the table is the very one that was trained with."""
    trial = {key: params[key] for key in search.space}
    for key, span in search.space.items():
        if (
            isinstance(value := trial[key], float)
            and span.low is not None
            and span.high is not None
        ):
            short = float(f"{value:.{SIGNIFICANT_FIGURES}g}")
            trial[key] = short if span.low <= short <= span.high else value
    return trial
