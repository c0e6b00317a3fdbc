"""Maintenance windows as the fleet knows them: which machines are kept for planned work, and for how long.

A machine's `window_stage` follows from the windows that name it, and `keeping.follow` alone writes it. The operator's
flag `maintenance` is a fact of its own, so neither a window nor the flag can undo the other, or another window.
The package `maintenance` opens and ends windows, and looks after the clusters.
"""
