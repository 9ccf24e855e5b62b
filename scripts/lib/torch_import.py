"""PyTorch, or a message in place of a traceback."""

import os
import sys

try:
    import torch as torch  # type: ignore[import-not-found, unused-ignore]
except ModuleNotFoundError:
    problem = "this needs PyTorch 2.3 or later, so use your job's Python"
    print(f"{os.path.basename(sys.argv[0])}: {problem}", file=sys.stderr)
    sys.exit(2)
