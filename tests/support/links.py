"""A poor link between a client and a test's own server."""

import math
import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        link = self.server
        with suppress(OSError), socket.create_connection(("127.0.0.1", link.far_port)) as far:
            is_upload = False
            while link.allowance_bytes > 0:
                for end in select.select([self.request, far], [], [], 0.05)[0]:
                    if not (data := end.recv(16_384)):
                        return
                    if end is self.request:
                        is_upload = data.startswith(b"PATCH /api/v1/uploads") or is_upload
                        link.carried_bytes += len(data) * is_upload
                        link.allowance_bytes -= len(data) * is_upload
                    else:
                        is_upload = False
                    (far if end is self.request else self.request).sendall(data)


@contextmanager
def poor_link(url):
    """Uploads use up its allowance, and it drops every connection while none is left."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Relay) as link:
        link.far_port, link.allowance_bytes, link.carried_bytes = urlsplit(url).port, math.inf, 0
        link.url = f"http://127.0.0.1:{link.server_address[1]}"
        threading.Thread(target=link.serve_forever, args=(0.05,)).start()
        try:
            yield link
        finally:
            link.allowance_bytes = 0
            link.shutdown()
