"""The one reader of tables, for data, graphs and traces.

`read.read_table` gives a `Table` from a file, and `table.from_frame` one from a data frame.
`files` turns bytes into text. It alone imports no pandas, which takes a while to load.
"""
