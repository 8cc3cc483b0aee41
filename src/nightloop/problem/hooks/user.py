"""The package that holds a problem's files. Its folder is named in the environment.

Any process that a hook spawns can import it too, and so can unpickle the problem's functions.
"""

import os

__path__ = [os.environ["NIGHTLOOP_PROBLEM_FOLDER"]]
