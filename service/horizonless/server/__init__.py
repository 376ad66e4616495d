"""The HTTP service. It knows no algorithm: each route is built from an `Operation` of one of the parts.

app.py builds the Flask app from `endpoints/`, and worker.py runs that app under gunicorn. local.py answers a `Client`
from the same operations, with no server.
"""
