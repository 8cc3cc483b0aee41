"""loop prune"""

from collections import Counter
from typing import Annotated

import typer

from nightloop.cli.options import JsonOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output
from nightloop.errors import UsageError
from nightloop.report.text import counted


def prune(
    older_than: Annotated[
        float, typer.Option(metavar="DAYS", help="Keep whatever was written to since.")
    ] = 30,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list what would go.")] = False,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Delete old runs, and old files in memory/, but nothing that is still needed."""
    from rich.filesize import decimal

    from nightloop.night.cleanup import pruning
    from nightloop.night.cleanup.trimming import trim
    from nightloop.night.telling.activity import existing_workspace

    if not older_than >= 0:
        raise UsageError(f"--older-than cannot be {older_than:g}: give a number of days, 0 or more.")
    home = existing_workspace(workspace)
    rulings = list(pruning.rulings(home, older_than))
    gone = [each for each in rulings if not each.kept_because and (dry_run or pruning.remove(each.folder))]
    if not dry_run:
        pruning.sweep(home)
    names, freed = (
        [f"{each.folder.run_id}/{each.folder.problem}" for each in gone],
        sum(e.bytes for e in gone),
    )
    kept = Counter(each.kept_because for each in rulings if each.kept_because)
    lines = [f"{'Would delete' if dry_run else 'Deleted'} {counted(len(gone), 'run')}, {decimal(freed)}."]
    lines += [f"  {name}" for name in names]
    lines += [f"Kept {counted(count, 'run')}: {reason}." for reason, count in kept.items()]
    trimmed = trim(home, older_than, dry_run=dry_run)
    if trimmed.files:
        size = f"{counted(trimmed.files, 'file')}, {decimal(trimmed.freed_bytes)}"
        lines.append(f"{'Would trim' if dry_run else 'Trimmed'} memory/ by {size}.")
    lines += [f"Did not trim the memory of {why}" for why in trimmed.left_alone]
    result = {
        "ok": True,
        "dry_run": dry_run,
        "removed": names,
        "freed_bytes": freed,
        "kept": dict(kept),
        "trimmed_files": trimmed.files,
        "trimmed_bytes": trimmed.freed_bytes,
        "not_trimmed": trimmed.left_alone,
    }
    Output(json, quiet).finish("\n".join(lines), result, needs_a_person=dry_run)
