"""The `Scorer` of this or another release, on one thread: python with_qeserve.py MODEL"""

import sys

from measuring import report

from qeserve import Scorer

if __name__ == "__main__":
    scorer = Scorer(sys.argv[1], provider="cpu", threads=1)
    report(lambda pairs: [result.score for result in scorer.score(pairs)])
