"""`python -m diffmem` is the `diffmem` command."""

import subprocess
import sys

from ._local import binary

sys.exit(subprocess.call([binary(), *sys.argv[1:]]))
