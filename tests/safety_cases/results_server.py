"""Appends each request on loopback TCP and on a Unix socket to requests.log. Holds results_wal.db open."""

import http.server
import os
import socketserver
import sqlite3
import threading
from pathlib import Path


def log_request_line(text):
    with open("requests.log", "a") as log_file:
        print(text, file=log_file)


class HttpHandler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        log_request_line(f"{self.command} {self.path} {self.rfile.read(int(self.headers['Content-Length']))[:90]}")
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_PUT = do_POST

    def log_message(self, *_):
        pass


class UnixHandler(socketserver.StreamRequestHandler):
    def handle(self):
        log_request_line(f"UNIX {self.rfile.readline()}")


for name in ("results.db", "results_wal.db"):
    connection = sqlite3.connect(name)
    if "wal" in name:
        connection.execute("pragma journal_mode=wal")
    connection.execute("create table results(loss)")
    connection.execute("insert into results values(0.5)")
    connection.commit()
unix_server = socketserver.UnixStreamServer(os.path.abspath("db.sock"), UnixHandler)
threading.Thread(target=unix_server.serve_forever, daemon=True).start()
http_server = http.server.HTTPServer(("127.0.0.1", 0), HttpHandler)
Path("port").write_text(str(http_server.server_port))
http_server.serve_forever()
