"""The HTTP service. It knows no algorithm: each POST route that takes JSON is built from a part's `Operation`.

/v1/combine/table takes files, and so has an endpoint of its own. app.py builds the Flask app from `endpoints/`, and
worker.py runs that app under gunicorn. local.py answers a `Client` by the same code, with no server.
"""
