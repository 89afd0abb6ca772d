"""Serves one page on loopback."""

import contextlib
import http.server
from typing import Any


def serve(html: str, port: int) -> None:
    """Until Ctrl-C."""
    body = html.encode(errors="backslashreplace")

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            # Another name for this address would let a web page read the report.
            is_local = self.headers.get("Host", "").partition(":")[0] in ("127.0.0.1", "localhost")
            if not is_local or self.path.partition("?")[0] != "/":
                self.send_error(404)
                return
            self.send_response(200)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_args: Any) -> None:
            pass

    try:
        server = http.server.ThreadingHTTPServer(("127.0.0.1", port), Handler)
    except OSError as error:
        raise OSError(error.errno, f"cannot listen on port {port} ({error.strerror}); pass another port") from None
    with server, contextlib.suppress(KeyboardInterrupt):
        print(f"The report is at http://127.0.0.1:{server.server_port}/ (Ctrl-C stops it)", flush=True)
        server.serve_forever()
