"""A web app that routes by the recipe, for `gunicorn --preload`: its router is built and used before the fork."""

import os

from flask import Flask, request

from horizonless_client import Client
from traffic_router import Database, Router


def create_app(url, place, models, segments, wait):
    """Each call carries the synthetic time, since a worker serves one call at a time."""
    now = 0.0
    refreshed_at = now
    db = Database(place)
    db.create()
    router = Router(db, Client(url), seed=7, wait=wait, clock=lambda: now, always_rewarded=True)
    router.refresh(models, segments=segments)
    app = Flask(__name__)

    @app.post("/route")
    def route():
        nonlocal now, refreshed_at
        now = request.json["now"]
        if now != refreshed_at:
            router.refresh(models, segments=segments)
            refreshed_at = now
        return {"model": router.route(request.json["id"], segment=request.json["segment"]), "worker": os.getpid()}

    @app.post("/reward")
    def reward():
        nonlocal now
        now = request.json["now"]
        return {"counts": router.reward(request.json["id"], request.json["reward"])}

    return app
