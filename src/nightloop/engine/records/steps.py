"""The steps of a record hunt, in order of priority."""

from nightloop.engine.records import cells, ending, titles
from nightloop.engine.steps import intake, reflect, review
from nightloop.engine.steps.proposing import calls, lab, propose

HUNT = (
    ending.when_counted,
    titles.follow,
    intake.admit_entrants,
    intake.withdraw_submissions,
    cells.judge,
    lab.advance,
    propose.advance,
    titles.name_finalist,
    review.advance,
    reflect.advance,
    calls.advance,
    cells.schedule,
    ending.when_done,
)
