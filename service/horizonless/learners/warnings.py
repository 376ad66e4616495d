"""A learner's warnings."""

from collections.abc import Iterable, Sequence

import numpy as np

from horizonless.common.errors import first_few, quote_few
from horizonless.common.warnings import ApiWarning
from horizonless.learners.feed_monitor import are_aside
from horizonless.learners.kernels.shared import DAMPED, RESTARTED
from horizonless.learners.kernels.verdicts import DOUBTED, FAULT, NEW, REPEATED
from horizonless.learners.learner import Played


def unknown_experts(names: Sequence[str]) -> list[ApiWarning]:
    """A warning for names that the learner has never seen, if there are any."""
    detail = (
        f"This learner has never seen {quote_few(names)}, and "
        "weighs each as a newcomer. Check the spelling. To add an expert without this warning, list it in experts."
    )
    return [{"code": "unknown_expert", "detail": detail}] if names else []


class WarningCollector:
    """Collects the rounds of one request that call for a warning."""

    def __init__(self) -> None:
        self._lone_expert_rounds: set[int] = set()
        self._damped_rounds: set[int] = set()
        self._restarted = False
        self._set_aside_rounds: set[int] = set()
        self._broken_experts: set[str] = set()
        self._all_broken_rounds: set[int] = set()

    def note(self, played: Played) -> None:
        """Records the rounds of `played` that call for a warning."""
        rounds = played.rounds
        first = played.first_round
        if rounds.outcomes is None and len(played.learner.expert_index) > 1:
            self._lone_expert_rounds.update((first + np.flatnonzero(rounds.present.sum(axis=1) == 1)).tolist())
        self._damped_rounds.update((first + np.flatnonzero(played.outlier_actions == DAMPED)).tolist())
        self._restarted |= RESTARTED in played.outlier_actions
        if played.verdicts is not None:
            # One forecast that repeats is mostly chance.
            is_a_first_repeat = played.verdicts & (FAULT | NEW) == REPEATED | NEW
            rows, experts = np.nonzero(are_aside(played.verdicts) & ~is_a_first_repeat)
            self._set_aside_rounds.update((first + rows).tolist())
            self._broken_experts.update(map(played.learner.expert_index.name, np.unique(experts)))
            # A round in which every feed is newly doubted may be a change of season, so only later ones count.
            are_all_broken = played.verdicts & (DOUBTED | NEW) == DOUBTED
            self._all_broken_rounds.update((first + np.flatnonzero(are_all_broken.any(axis=1))).tolist())

    def warnings(self) -> list[ApiWarning]:
        """At most one warning of each code, for all the rounds that were noted."""
        warnings: list[ApiWarning] = []
        if self._lone_expert_rounds:
            detail = (
                f"Only one expert had a value in {_rounds(self._lone_expert_rounds)}. Weights move by comparing "
                "experts, so that teaches nothing. Send every expert's. Seeing only the chosen action's is the problem "
                "of /v1/bandit."
            )
            warnings.append({"code": "one_expert_observed", "detail": detail})
        findings = []
        if self._set_aside_rounds:
            names = first_few(sorted(self._broken_experts))
            findings.append(f"auto set aside {names} in {_rounds(self._set_aside_rounds)}, as a broken feed.")
        if self._all_broken_rounds:
            findings.append(
                f"Every feed looked broken in {_rounds(self._all_broken_rounds)}, so auto blended them all."
            )
        if self._restarted:
            findings.append("One of the first rounds was far out of scale, so auto dropped what they taught.")
        if self._damped_rounds:
            findings.append(f"auto damped {_rounds(self._damped_rounds)}, as far out of scale with all before.")
        if findings:
            detail = f"{' '.join(findings)} Look there for a mistyped value: the totals still count it in full."
            warnings.append({"code": "wild_value", "detail": detail})
        return warnings


def _rounds(rounds: Iterable[int]) -> str:
    listed = sorted(rounds)
    return f"round{'s' if len(listed) > 1 else ''} {first_few(listed)}"
