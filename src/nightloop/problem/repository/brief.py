"""What a model is told about a repository, after the user's own brief."""

from nightloop.problem.repository.contract import Contract
from nightloop.problem.repository.scope import Scope, matches


def contract_in_words(contract: Contract, scope: Scope) -> str:
    source, lines = contract.repository, []
    first = next(iter(contract.benchmarks.values()))
    for name, each in contract.benchmarks.items():
        aim = "minimise" if each.direction == "min" else "maximise"
        value = "is timed from outside" if each.host_timed else f"prints {each.metric}"
        line = f"Benchmark {name}: `{each.command}` {value}, to {aim}; floor {each.floor}."
        if each.must_match:
            line += f" On every seed it must print the same {', '.join(each.must_match)} as it does now."
        if each.direction != first.direction:
            line += " Results show its values negated."
        lines.append(line)
    lines.append(f"You may edit: {', '.join(source.editable)}.")
    if scope.protected:
        lines.append(f"You may not edit: {', '.join(dict.fromkeys(scope.protected))}.")
    if source.shared:
        lines.append(f"A change to {', '.join(source.shared)} must not worsen any benchmark.")
    steps = {"build": source.build, "test": source.test}
    lines += [f"The {step} command is `{command}`." for step, command in steps.items() if command]
    if any(entry.mounted for entry in scope.tree.values()):
        lines.append(
            "Large files, and many that you may not edit, are read-only links. `grep -R` follows them."
        )
    for path, entry in scope.tree.items():
        if not matches(path, source.context):
            continue
        if entry.mounted:
            lines.append(f"\nRead-only file {path} is too large to show ({entry.mounted.size:,} bytes).")
        else:
            lines.append(f"\nRead-only file {path}:\n````\n{entry.data.decode(errors='replace')}````")
    return "\n".join(lines)
