"""A scripted model server: it asks for one shell command, then ends the turn."""

import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer

LAST_WORDS = "the turn is over"


def shell_call(request, command):
    """The name and the input of the agent's shell tool, or None if it offers none."""
    names = [tool.get("name") for tool in request.get("tools", [])]
    for name in "Bash", "bash":
        if name in names:
            return name, {"command": command, "description": "a command"}
    return None


def anthropic_events(request, command):
    wants_tool = "tool_result" not in json.dumps(request["messages"]) and shell_call(
        request, command)
    if wants_tool:
        name, arguments = wants_tool
        block = {"type": "tool_use", "id": "call-1", "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": LAST_WORDS}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"message-{len(request['messages'])}", "type": "message", "role": "assistant",
               "model": request["model"], "content": [], "usage": usage}
    return [("message_start", {"message": message}),
            ("content_block_start", {"index": 0, "content_block": block}),
            ("content_block_delta", {"index": 0, "delta": delta}),
            ("content_block_stop", {"index": 0}),
            ("message_delta", {"delta": {"stop_reason": "tool_use" if wants_tool else "end_turn"},
                               "usage": usage}),
            ("message_stop", {})]


def openai_events(request, command):
    name, arguments = shell_call(request, command) or (
        "exec_command", {"cmd": command, "yield_time_ms": 30000})
    if any(item.get("type") == "function_call_output" for item in request["input"]):
        item = {"type": "message", "role": "assistant", "id": "message-1",
                "content": [{"type": "output_text", "text": LAST_WORDS}]}
        middle = [("response.output_text.delta", {"item_id": item["id"], "delta": LAST_WORDS})]
    else:
        item = {"type": "function_call", "id": "item-1", "call_id": "call-1", "name": name,
                "arguments": json.dumps(arguments), "status": "completed"}
        middle = []
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    response = {"response": {"id": "response-1", "created_at": 1, "model": request["model"],
                             "usage": usage}}
    output = {"output_index": 0, "item": item}
    return [("response.created", response), ("response.output_item.added", output), *middle,
            ("response.output_item.done", output), ("response.completed", response)]


def gemini_events(request, command):
    if "request" in request:  # with a Google login, both directions are wrapped
        return [(None, {"response": data})
                for _, data in gemini_events(request["request"], command)]
    if "functionResponse" in json.dumps(request["contents"]):
        part = {"text": LAST_WORDS}
    else:
        part = {"functionCall": {"name": "run_shell_command", "args": {"command": command}}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [(None, {"candidates": [candidate]})]


def event_text(kind, data):
    if kind is None:
        return f"data: {json.dumps(data)}\n\n"
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n"


SCRIPTS = {"/v1/messages": anthropic_events, "/responses": openai_events,
           ":streamGenerateContent": gemini_events}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self, status, body="", kind="text/event-stream"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    @property
    def endpoint(self):
        return self.path.partition("?")[0]

    @property
    def script(self):
        return next((SCRIPTS[end] for end in SCRIPTS if self.endpoint.endswith(end)), None)

    def read_body(self):
        if self.headers["Transfer-Encoding"] == "chunked":
            body = b""
            while size := int(self.rfile.readline(), 16):
                body += self.rfile.read(size + 2)[:-2]
            self.rfile.readline()
        else:
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        if encoding := self.headers["Content-Encoding"]:
            body = subprocess.run([{"gzip": "zcat", "zstd": "zstdcat"}[encoding]], input=body,
                                  stdout=subprocess.PIPE, check=True).stdout
        return body.decode(errors="replace")

    def respond(self, body):
        if self.command == "POST" and self.script:
            events = self.script(json.loads(body), self.server.command)
            self.answer(200, "".join(event_text(*event) for event in events))
        else:
            # Codex tries a WebSocket first, and falls back on this status.
            self.answer(426 if self.headers["Upgrade"] else 404)

    def do_GET(self):
        body = self.read_body()
        if self.command == "POST":
            self.server.received.append(body)
        self.respond(body)

    do_HEAD = do_POST = do_GET

    def log_message(self, *_):
        pass


class Model(ThreadingHTTPServer):
    """Listens on loopback by default. `received` holds the body of every POST."""

    handler = Handler

    def __init__(self, command="", place=("127.0.0.1", 0)):
        self.command, self.received = command, []
        super().__init__(place, self.handler)
        self.address = f"{place[0]}:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    # HTTPServer's own would look the address up.
    server_bind = TCPServer.server_bind

    def close(self):
        self.shutdown()
        self.server_close()
