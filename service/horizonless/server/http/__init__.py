"""What every endpoint needs of HTTP: reading a request's body, writing a response, and problem documents."""
