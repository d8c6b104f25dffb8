"""Searching a tracker's settings with Optuna, resumably."""

import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import FrozenTrial, TrialState

from hockeymot.errors import InputError
from hockeymot.evaluation.metrics import Scores

log = logging.getLogger(__name__)

Values = dict[str, Any]


def search_space(ranges: Mapping[str, Any], usual: Values) -> dict[str, BaseDistribution]:
    """Two numbers are a range, which is widened to hold the usual value. Others are choices."""
    space: dict[str, BaseDistribution] = {}
    for name, given in ranges.items():
        if given is None:
            continue
        if not isinstance(given, list) or len(given) < 2:
            raise InputError(f"search.{name}={given}: give [lowest,highest], or the choices")
        if len(given) > 2 or any(isinstance(one, bool | str | None) for one in given):
            space[name] = CategoricalDistribution(list(dict.fromkeys([*given, usual[name]])))
        else:
            kind = IntDistribution if type(usual[name]) is int else FloatDistribution
            space[name] = kind(min(*given, usual[name]), max(*given, usual[name]))
    if not space:
        raise InputError("nothing to search; give ranges, as in search.keep_lost_s=[0.5,4]")
    return space


def search(
    score: Callable[[Values], Scores],
    space: dict[str, BaseDistribution],
    usual: Values,
    metric: str,
    trials: int,
    seed: int,
    journal: Path,
) -> list[FrozenTrial]:
    """The finished trials, best first. The usual settings are tried first, and win a tie."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sign = -1 if metric == "IDsw" else 1
    storage = JournalStorage(JournalFileBackend(str(journal)))
    study = optuna.create_study(
        storage=storage, study_name="tune", direction="maximize", load_if_exists=True
    )
    while len(done := study.get_trials(states=[TrialState.COMPLETE])) < trials:
        # Only finished trials reach the journal or the sampler, so a stop changes nothing.
        draft = optuna.create_study(
            direction="maximize",
            sampler=optuna.samplers.TPESampler(seed=(seed + len(done)) % 2**32),
        )
        draft.add_trials(done)
        values = draft.ask(space).params if done else {name: usual[name] for name in space}
        scores = score(values)
        study.add_trial(
            optuna.trial.create_trial(
                params=values, distributions=space, value=sign * scores[metric], user_attrs=scores
            )
        )
        tried = " ".join(
            f"{k}={v:.3g}" if type(v) is float else f"{k}={v}" for k, v in values.items()
        )
        log.info(
            "Trial %d/%d: %s %.6g with %s", len(done) + 1, trials, metric, scores[metric], tried
        )
    return sorted(done, key=lambda trial: -sign * trial.user_attrs[metric])
