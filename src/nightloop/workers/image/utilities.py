"""The small Unix programs that every image has, for an author's shell commands."""

import shutil
from pathlib import Path

from nightloop.workers.image.tools import SYSTEM_PATH

# Raise CONTENTS_VERSION in recipe.py after changing this list.
_NAMES = """
    sh bash env which xargs timeout time sleep kill nproc uname id whoami date printenv
    ls cp mv rm mkdir rmdir ln touch chmod stat du df pwd find mktemp readlink realpath basename dirname
    cat head tail tac nl wc sort uniq cut paste join comm tr tee split shuf fold column od dd
    grep egrep fgrep sed awk diff cmp patch echo printf seq expr bc test [ true false yes
    tar gzip gunzip base64 md5sum sha256sum
"""


def find_utilities() -> dict[str, Path]:
    """Give the real file of each one that this machine has."""
    found = {name: shutil.which(name, path=SYSTEM_PATH) for name in _NAMES.split()}
    return {name: Path(path).resolve() for name, path in found.items() if path}
