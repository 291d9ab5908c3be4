"""A made-up service on the port given: /setting takes GET and PUT, /metrics is for Prometheus."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

setting = {"workers": 4}


class Shop(BaseHTTPRequestHandler):
    def do_GET(self):
        workers = setting["workers"]
        metrics = f"shop_latency {10 + 1000 / workers**2}\nshop_cost {4 + workers}\n"
        self.reply(metrics if self.path == "/metrics" else json.dumps(setting))

    def do_PUT(self):
        setting.update(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.reply("")

    def reply(self, text):
        self.send_response(200)
        self.send_header("Content-Type", "text/plain; version=0.0.4")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Shop).serve_forever()
