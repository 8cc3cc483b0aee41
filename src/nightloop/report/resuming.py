"""What to tell a person about a night that is unfinished, with no process at work on it."""

import time


def resume_command(night_id: str) -> str:
    return f"loop night --night-id {night_id}"


def night_advice(deadline_epoch: float) -> str:
    """The words that go between the night's name and the command that resumes it."""
    if time.time() >= deadline_epoch:
        return "is past its deadline. To write its evidence now, ahead of the next night"
    return f"goes on only if it is started again before {clock(deadline_epoch)}"


def clock(epoch: float) -> str:
    return time.strftime("%a %H:%M", time.localtime(epoch))
