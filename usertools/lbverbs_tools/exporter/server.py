# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""The HTTP server. The library's own cannot say why it failed to listen, or serve one path."""

import socket
import socketserver
import sys
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer

from prometheus_client import CollectorRegistry, make_wsgi_app

PATH = "/metrics"


class Handler(WSGIRequestHandler):
    #: Seconds for which a client that says nothing holds its thread.
    timeout = 30

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Server(socketserver.ThreadingMixIn, WSGIServer):
    """Raises OSError if it cannot listen."""

    daemon_threads = True
    request_queue_size = socket.SOMAXCONN

    def __init__(self, host: str, port: int, registry: CollectorRegistry):
        self.address_family, _, _, _, address = socket.getaddrinfo(host, port,
                                                                   type=socket.SOCK_STREAM)[0]
        self.metrics = make_wsgi_app(registry)
        super().__init__(address, Handler)  # type: ignore[arg-type]
        self.set_app(self.route)

    def server_bind(self) -> None:
        if self.address_family == socket.AF_INET6:
            self.socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, True)
        # HTTPServer would look its own name up in the DNS.
        socketserver.TCPServer.server_bind(self)
        self.server_name, self.server_port = self.socket.getsockname()[:2]
        self.setup_environ()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exc_info()[1], OSError):
            super().handle_error(request, client_address)

    def route(self, environment: dict[str, Any], start_response: Any) -> Any:
        if environment["PATH_INFO"] == PATH:
            return self.metrics(environment, start_response)
        start_response("404 Not Found", [("Content-Type", "text/plain")])
        return [f"The metrics are at {PATH}.\n".encode()]

    @property
    def url(self) -> str:
        host = f"[{self.server_name}]" if ":" in self.server_name else self.server_name
        return f"http://{host}:{self.server_port}{PATH}"
