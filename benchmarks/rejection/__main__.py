"""Strangers and members accepted at the defaults: python -m benchmarks.rejection DATA.

A row gives the mean over random galleries of one kind, and the worst of them, in percent. The
constants were fitted on these sets: `benchmarks.rejection.fit` gives the figures for left-out ones.
"""

from benchmarks.rejection import running
from benchmarks.rejection.trials import rates

if __name__ == "__main__":
    given = running.arguments(__doc__).parse_args()
    for kind, chosen in running.conditions(given):
        running.print_table(chosen, running.run(rates, kind, chosen, given))
