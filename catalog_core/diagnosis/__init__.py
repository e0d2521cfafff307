"""Why a run failed and what is safe to do next: the rules, as plain values and functions."""
