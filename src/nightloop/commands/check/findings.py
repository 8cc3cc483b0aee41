"""The outcome of a check."""

from dataclasses import dataclass

from nightloop.commands.check.examiner.messages import Finding


@dataclass(frozen=True)
class CheckReport:
    problem: str
    findings: list[Finding]

    @property
    def ok(self) -> bool:
        return not any(finding.failed for finding in self.findings)

    def lines(self) -> list[str]:
        lines = []
        for finding in self.findings:
            lines.append(f"{status(finding):<8} {finding.topic:<11} {finding.text}")
            if finding.remedy:
                lines.append(f"{'':<8} {'remedy':<11} {finding.remedy}")
        faults = sum(finding.failed for finding in self.findings)
        noun = "fault" if faults == 1 else "faults"
        ending = f"has {faults} {noun}" if faults else "passes"
        return [*lines, f"{self.problem} {ending}."]


def status(finding: Finding) -> str:
    if finding.failed:
        return "FAILED"
    return "warning" if finding.remedy else "ok"
