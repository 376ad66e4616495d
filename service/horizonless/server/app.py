"""The Flask app: the endpoints of the chosen parts, the pages beside them, and the replies to unknown paths."""

from collections.abc import Iterable
from time import perf_counter
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask, Response, redirect, request
from flask_swagger_ui import get_swaggerui_blueprint
from werkzeug.exceptions import HTTPException, MethodNotAllowed, NotFound

from horizonless.common.errors import Refusal
from horizonless.server import openapi
from horizonless.server.catalogue import ALGORITHMS_PATH, HEALTH
from horizonless.server.endpoints.json_routes import JsonEndpoints
from horizonless.server.http.problems import error_response, problem_response
from horizonless.server.http.responses import ResponseWriter
from horizonless.server.monitoring import logs, metrics
from horizonless.server.monitoring.metrics import NO_ALGORITHM
from horizonless.server.parts import not_found, operations, warm_up
from horizonless.server.settings import Settings

# Swagger UI's settings. Unless `validatorUrl` is None, the page asks another host to check the spec.
_DOCS_PAGE = {"app_name": "Horizonless", "validatorUrl": None, "layout": "BaseLayout", "tryItOutEnabled": True}


def create_app(settings: Settings) -> Flask:
    """Build the app for the parts in `settings`.

    It answers each route's examples first, so that no request waits for numba.
    """
    warm_up(settings.parts)
    app = Flask("horizonless", static_folder=None)
    app.url_map.strict_slashes = False

    writer = ResponseWriter(settings.max_unsent_bytes)
    endpoints = JsonEndpoints(settings, writer)
    posts = {operation.path: endpoints.post(operation) for operation in operations(settings.parts)}
    if "forecasts" in settings.parts:
        from horizonless.forecasts.table_api.formats import TABLE_PATH
        from horizonless.server.endpoints.table_route import TableEndpoint

        posts[TABLE_PATH] = TableEndpoint(settings, writer)
    for path, endpoint in posts.items():
        _mount(app, "POST", path, endpoint)
    _mount(app, "GET", ALGORITHMS_PATH, endpoints.algorithms())

    spec = openapi.as_yaml(settings.parts)
    app.add_url_rule("/openapi.yaml", "openapi", lambda: Response(spec, mimetype=openapi.MEDIA_TYPE))
    app.add_url_rule("/healthz", "health", lambda: HEALTH)
    app.add_url_rule("/metrics", "metrics", lambda: Response(metrics.exposition(), content_type=metrics.CONTENT_TYPE))
    app.add_url_rule("/", "home", lambda: redirect("/docs"))
    app.register_blueprint(get_swaggerui_blueprint("/docs", "/openapi.yaml", config=_DOCS_PAGE))
    app.register_error_handler(Exception, _handle_flask_error)
    traced = logs.with_request_ids(_bypassing_flask(app.wsgi_app, posts), always=settings.access_log)
    app.wsgi_app = traced  # type: ignore[method-assign, assignment]
    return app


def _mount(app: Flask, method: str, path: str, endpoint: WSGIApplication) -> None:
    """Add a route whose view returns a WSGI application, which Flask then calls."""
    app.add_url_rule(path, path, lambda: endpoint, methods=[method])


def _bypassing_flask(flask: WSGIApplication, posts: dict[str, WSGIApplication]) -> WSGIApplication:
    """Wrap the Flask app, so that a POST goes straight to its endpoint in `posts`.

    Flask's contexts and URL map cost as much as a whole decision. The same endpoints are also mounted in Flask, which
    then handles the rare cases: a trailing slash, a wrong method and an unknown path.
    """

    def dispatch(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ["REQUEST_METHOD"] == "POST" and (endpoint := posts.get(environ["PATH_INFO"])):
            return endpoint(environ, start_response)
        return flask(environ, start_response)

    return dispatch


def _handle_flask_error(error: Exception) -> Response:
    """A problem document for an error outside the /v1 endpoints, where Flask would send HTML."""
    started = perf_counter()
    if isinstance(error, MethodNotAllowed):
        allowed = ", ".join(sorted(error.valid_methods or ()))
        response = problem_response(Refusal("method_not_allowed", f"This path takes only {allowed}."))
        response = response._replace(headers=(("Allow", allowed),))
    elif isinstance(error, NotFound):
        response = problem_response(not_found(request.path.removesuffix("/")))
    elif isinstance(error, HTTPException):
        response = problem_response(Refusal("invalid_http", f"{error.name}. Check the request's headers."))
    else:
        response = error_response(error)
    logs.record(request.environ, "other", NO_ALGORITHM, response, started)
    return Response(response.body, response.status, response.headers, content_type=response.content_type)
