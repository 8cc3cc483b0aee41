"""A problem that only reads files needs just these two functions."""


def read_instance(path):
    """A file has a line for each job, with its time on each machine."""
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    times = [[int(word) for word in line.split()] for line in lines if line.strip()]
    if len({len(job) for job in times}) != 1:
        raise ValueError("every line must give one time for each machine")
    return {"times": times}


def evaluate(instance, solution):
    times = instance["times"]
    if not isinstance(solution, list) or not all(type(job) is int for job in solution):
        raise ValueError("an order is a list of whole numbers")
    if sorted(solution) != list(range(len(times))):
        raise ValueError(f"an order holds each job from 0 to {len(times) - 1} exactly once")
    free_at = [0] * len(times[0])
    for job in solution:
        for machine, time in enumerate(times[job]):
            free_at[machine] = max(free_at[machine], free_at[machine - 1] if machine else 0) + time
    return free_at[-1]
