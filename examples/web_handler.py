"""web_handler.py MODEL [PORT] answers each photo that is posted to it with the objects in that photo, as JSON."""

import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import dusknet

MOST_BYTES = 20 << 20

# One model serves every request's thread. Each call runs on that thread alone, so requests do not wait for each other.
model = dusknet.Model.load(sys.argv[1], threads=1)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or int(length) > MOST_BYTES:
            self.send_error(413)
            return
        try:
            status, answer = 200, model.detect(self.rfile.read(int(length))).to_json()
        except dusknet.Error as error:
            status, answer = 400, dusknet.to_json({"error": str(error)})
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(answer.encode())


server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2]) if len(sys.argv) > 2 else 8000), Handler)
print(f"listening on port {server.server_port}", flush=True)
server.serve_forever()
