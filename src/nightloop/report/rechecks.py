"""What rechecks of a champion have found, in sentences and figures."""

import time

from pydantic import BaseModel, Field

from nightloop.engine.results.attention import doubt_with_remedy
from nightloop.engine.results.verify import stored_problems
from nightloop.engine.state.rechecks import Known, of_champion
from nightloop.engine.state.run_state import RunState
from nightloop.errors import NightloopError
from nightloop.report.gains import GainWords, words_of_champion
from nightloop.report.text import counted, percent, short
from nightloop.stats.gain import mean
from nightloop.stats.intervals import interval
from nightloop.store.best.champions import Champions
from nightloop.store.events.rechecks import Retest
from nightloop.store.workspace import Workspace

_SEQUELS = {
    "open": "The test goes on in spare time.",
    "upheld": "It is upheld, and the test is over.",
    "exhausted": "It was not refuted, and the test is over.",
}


class TotalProgress(BaseModel):
    """A champion's gain on the first champion, measured directly."""

    champion_hash: str
    first_hash: str
    promotions: int
    gain: float
    interval: tuple[float, float]
    pairs: int
    pairs_left_out: int
    seconds: float
    date: str
    words: GainWords = Field(GainWords(), exclude=True)

    def sentence(self) -> str:
        gain = self.words.with_interval(self.gain, *self.interval)
        compared = (
            f"is {gain} compared with" if self.words.is_factor(self.gain) else f"has a gain of {gain} on"
        )
        sentence = (
            f"Total progress, measured on {self.date}: the champion {short(self.champion_hash)} "
            f"{compared} the first one, "
            f"{counted(self.promotions, 'promotion')} before it, over {self.pairs} fresh pairs."
        )
        if self.pairs_left_out:
            sentence += f" Left out: {counted(self.pairs_left_out, 'pair')} in which a solver had no answer."
        return sentence


def total_progress(known: Known, words: GainWords) -> TotalProgress | None:
    total = known.latest_total
    if total is None:
        return None
    return TotalProgress(
        champion_hash=total.champion,
        first_hash=total.earlier,
        promotions=total.promotions,
        gain=mean(total.gains),
        interval=interval(total.gains),
        words=words.given(total.gains),
        pairs=len(total.gains),
        pairs_left_out=total.pairs - len(total.gains),
        seconds=total.seconds,
        date=time.strftime("%Y-%m-%d", time.localtime(total.measured_at)),
    )


def retest_sentences(known: Known) -> list[str]:
    """How the retests stand that have refuted nothing."""
    return [_retest_sentence(each) for each in known.retests if not each.is_refuted]


def findings(state: RunState, words: GainWords) -> list[str]:
    """What a run's verdict says of rechecks. Doubts about the champion come with the run's `attention`."""
    if state.successor:
        return []
    known = state.rechecks.known
    lines = [] if state.promoted else retest_sentences(known)
    if total := total_progress(known, words):
        lines.append(total.sentence())
    return lines


def _of_workspace(workspace: Workspace, only: str | None = None) -> dict[str, Known]:
    """What is known of each problem's champion. A damaged problem is left to `loop verify`."""
    found = {}
    for problem in stored_problems(workspace):
        if only in (None, problem):
            try:
                found[problem] = of_champion(workspace, problem)
            except (NightloopError, OSError):
                continue
    return found


def total_progress_by_problem(workspace: Workspace, only: str | None = None) -> dict[str, TotalProgress]:
    found = {
        problem: total_progress(known, words_of_champion(Champions(workspace, problem)))
        for problem, known in _of_workspace(workspace, only).items()
    }
    return {problem: total for problem, total in found.items() if total}


def doubts(workspace: Workspace, only: str | None = None) -> list[str]:
    """The doubts about champions that are still in place, each with the command that rolls it back."""
    return [
        doubt_with_remedy(problem, retest)
        for problem, known in _of_workspace(workspace, only).items()
        for retest in known.doubts
    ]


def _retest_sentence(retest: Retest) -> str:
    tally = retest.tally
    worst = f"its worst loss is {percent(tally.worst)}" if tally.worst else "it has lost none"
    return (
        f"Since its promotion, the champion has gained {percent(tally.mean)} on its predecessor over "
        f"{counted(tally.pairs, 'fresh pair')}, and {worst}. {_SEQUELS[tally.outcome]}"
    )
