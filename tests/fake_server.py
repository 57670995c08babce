"""A scripted OpenAI-compatible server on loopback."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(text, finish_reason="stop", model="fake"):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
    return 200, json.dumps({"model": model, "choices": [choice]}), {}


def refusal(status, message="no", **headers):
    body = json.dumps({"error": {"message": message}})
    return status, body, {"retry-after-ms": "1", **headers}


class FakeServer(ThreadingHTTPServer):
    """`answer(prompt, times)` gives (status, body, headers); `times` counts from 1."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answer = lambda prompt, times: completion("Answer: 0")
        self.requests, self.prompts, self.keys = [], [], set()
        self.busy = self.most_busy = 0
        self.lock = threading.Lock()
        self.released = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def hang(self):
        self.released.wait(60)
        return refusal(500)

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        prompt = request["messages"][-1]["content"]
        with server.lock:
            server.requests.append(request)
            server.prompts.append(prompt)
            server.keys.add(self.headers["authorization"])
            times = server.prompts.count(prompt)
            server.busy += 1
            server.most_busy = max(server.most_busy, server.busy)
        status, body, headers = server.answer(prompt, times)
        with server.lock:
            server.busy -= 1
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"content-type": "application/json", **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
