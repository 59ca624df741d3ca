"""Run the checker alone: python -m cpfl_opt.checker CERTIFICATE.json [INSTANCE.json]"""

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
    print(verdict)
    sys.exit({True: 0, False: 1, None: 3}[verdict.valid])
