"""Reads the text of a PDF.

pypdf runs in a process of its own. A strange file could keep it busy for ever, and a thread cannot be ended.
"""

import re
import subprocess
import sys
from pathlib import Path

from nightloop.errors import MachineError
from nightloop.literature.records import Unavailable
from nightloop.search.quoting import one_line
from nightloop.store.formats import Fact

_PROGRAM = Path(__file__).with_name("pdf_process.py")


class PdfText(Fact):
    pages: tuple[str, ...]
    title: str = ""
    author: str = ""

    @property
    def text(self) -> str:
        """Words that were broken at the end of a line are joined again."""
        return re.sub(r"(?<=[a-z]) ?-\n(?=[a-z])", "", "\n\n".join(self.pages))


def read_pdf(data: bytes, seconds: float) -> PdfText:
    if b"%PDF-" not in data[:1024]:
        raise Unavailable("it is not a PDF")
    try:
        ended = subprocess.run(
            [sys.executable, "-P", _PROGRAM], input=data, capture_output=True, timeout=seconds, check=False
        )
    except subprocess.TimeoutExpired:
        raise Unavailable(f"its text could not be read in {seconds:.0f} seconds") from None
    if ended.returncode < 0:  # Ctrl-C reaches this process too, and says nothing about the file.
        raise MachineError(f"The reader of a PDF was ended by signal {-ended.returncode}.")
    if ended.returncode:
        cause = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise Unavailable(f"it is damaged or needs a password: {one_line(cause, 200)}")
    pdf = PdfText.model_validate_json(ended.stdout)
    if not pdf.text.strip():
        raise Unavailable("it holds no text, so it may be a scan that needs OCR")
    return pdf
