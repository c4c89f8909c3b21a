"""Building the problem of a run from its [problem] table.

`build` puts the steps together: `kinds` finds what the table names, `defaults` fills the table
in, `rows` reads or draws the data, `losses` makes a loss of it, and `checks` refuses what cannot
run. `saving` goes the other way, to a table that repeats the problem.
"""
