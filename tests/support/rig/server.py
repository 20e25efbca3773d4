"""The rig's process: TLS on loopback, with Thrift for SQL, Lakebase's REST routes and the controls."""

import json
import os
import ssl
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support.rig import oauth
from tests.support.rig.identity import HTTP_PATH, LAKEBASE_ENDPOINT, TOKEN, USER
from tests.support.rig.workspace import Workspace


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def do_POST(self):
        request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, reply = self._route(self.server.workspace, self.path.split("?")[0], request)
        body = reply if isinstance(reply, bytes) else json.dumps(reply, default=str).encode()
        self.send_response(status)
        if status == 503:
            self.send_header("Retry-After", "1")
            self.send_header("X-Thriftserver-Error-Message", reply["error_code"])
        if not isinstance(reply, bytes):
            self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.do_POST()

    def _route(self, workspace, path, request):
        if answer := oauth.route(path, self.headers, request):
            return answer
        if self.headers.get("Authorization") != f"Bearer {TOKEN}":
            return 401, {"error_code": "UNAUTHENTICATED", "message": "Invalid access token."}
        if path == HTTP_PATH:
            if not workspace.compute.is_up():
                return 503, {"error_code": "TEMPORARILY_UNAVAILABLE", "message": "The warehouse is starting."}
            from tests.support.rig.thrift_service import process

            return 200, process(workspace, request)
        if path == f"/api/2.0/postgres/{LAKEBASE_ENDPOINT}":
            return 200, {"name": LAKEBASE_ENDPOINT, "status": {"hosts": {"host": "127.0.0.1"}}}
        if path == "/api/2.0/preview/scim/v2/Me":
            return 200, {"userName": USER}
        if path == "/api/2.0/postgres/credentials":
            expiry = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 3600))
            return 200, {"token": workspace.issue_postgres_token(), "expire_time": expiry}
        if path.startswith("/rig/"):
            try:
                return 200, getattr(workspace, path.removeprefix("/rig/"))(**json.loads(request))
            except Exception as error:
                return 400, {"message": str(error)}
        return 404, {"error_code": "NOT_FOUND", "message": path}


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, root):
        super().__init__(("127.0.0.1", 0), Handler)
        self.socket = _tls(root).wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.workspace = Workspace(root)


def _tls(root):
    certificate, key = root / "cert.pem", root / "key.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    subject = "-subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
    command = [*request.split(), *subject.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context


if __name__ == "__main__":
    server = Server(Path(sys.argv[1]))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
    sys.stdin.read()
    os._exit(0)  # Nothing here is worth waiting for Sail's shutdown.
