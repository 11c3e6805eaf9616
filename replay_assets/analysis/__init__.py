"""Tables to findings: a module for each question, with no Dagster and no I/O.

Tables point at each other by row number (-1 for none), so joins are array look-ups.
"""
