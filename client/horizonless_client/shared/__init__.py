"""The code that the client shares with the service's Python library and commands, so that they cannot disagree.

The service may import this package and the client's public names, and nothing else of the client. The package is not
part of the public API, and it makes no network calls.

| Job                                   | Modules                                                             |
| From a caller's values to a request   | values.py for one value, conversions.py for the fields of a route   |
| From a caller's frame to a result     | combining.py, which uses frames.py, table_keywords.py and scores.py |
| From a result to what the user sees   | reports.py and text.py, pictures/, warnings.py, saving.py           |
| Answering a `Client` without a server | transport.py, the interface that `local_client` implements          |
"""
