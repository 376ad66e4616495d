"""One module a route: its request, its reply, and a function that checks and prices the request."""
