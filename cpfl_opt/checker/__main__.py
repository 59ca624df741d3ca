"""Run the checker alone: python -m cpfl_opt.checker CERTIFICATE.json [INSTANCE.json]"""

import os
import sys

from cpfl_opt.checker.certificate import InstanceNeeded, verify
from cpfl_opt.checker.reading import read_json

if __name__ == "__main__":
    try:
        if len(sys.argv) not in (2, 3):
            raise ValueError(__doc__)
        verdict = verify(*map(read_json, sys.argv[1:]))
    except (OSError, ValueError, InstanceNeeded) as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    try:
        print(verdict, flush=True)
    except OSError:  # a closed pipe or a full disk must not change the verdict's exit code
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit({True: 0, False: 1, None: 3}[verdict.valid])
