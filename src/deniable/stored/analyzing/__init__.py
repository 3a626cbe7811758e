"""Survey statistics for the randomized answers in a table, a report file or a database."""
