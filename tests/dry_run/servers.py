"""Servers on this machine that a dry run must not reach."""

import contextlib
import http.server
import threading


@contextlib.contextmanager
def serve_http():
    """Records each request in `requests`. It answers with `files[path]`, a pair of headers and a body, or with 400."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def parse_request(self):
            server.requests.append(self.raw_requestline)
            if not super().parse_request():
                return False
            headers, body = server.files.get(self.path, (None, b""))
            self.send_response_only(400 if headers is None else 200)
            for name, value in {**(headers or {}), "Content-Length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body)
            return False

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.files, server.url = [], {}, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
