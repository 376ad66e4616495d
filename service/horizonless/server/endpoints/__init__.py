"""The WSGI applications of the /v1 routes, and the queues in which their long jobs wait."""
