import sys

from nightloop.cli import main

sys.exit(main())
