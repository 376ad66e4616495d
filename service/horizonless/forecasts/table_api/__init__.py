"""The steps from a table as it was sent to the table that is returned, for the route, the library and the command."""
