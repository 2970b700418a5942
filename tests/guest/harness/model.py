"""A scripted model server: it asks for one shell command, then ends the turn."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LAST_WORDS = "the turn is over"


def anthropic_events(request, command):
    wants_tool = request.get("tools") and "tool_result" not in json.dumps(request["messages"])
    if wants_tool:
        block = {"type": "tool_use", "id": "call-1", "name": "Bash", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": command})}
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
    if any(item.get("type") == "function_call_output" for item in request["input"]):
        item = {"type": "message", "role": "assistant", "id": "message-1",
                "content": [{"type": "output_text", "text": LAST_WORDS}]}
    else:
        item = {"type": "function_call", "call_id": "call-1", "name": "exec_command",
                "arguments": json.dumps({"cmd": command, "yield_time_ms": 30000})}
    response = {"response": {"id": "response-1"}}
    return [("response.created", response), ("response.output_item.done", {"item": item}),
            ("response.completed", response)]


def gemini_events(request, command):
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


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self, status, body=""):
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self):
        # Codex tries a WebSocket first, and falls back on this status.
        self.answer(426 if self.headers["Upgrade"] else 404)

    do_HEAD = do_GET

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode(errors="replace")
        self.server.received.append(body)
        endpoint = self.path.partition("?")[0].rpartition(":")[2]
        script = {"/v1/messages": anthropic_events, "/v1/responses": openai_events,
                  "streamGenerateContent": gemini_events}.get(endpoint)
        events = script(json.loads(body), self.server.command) if script else []
        self.answer(200 if script else 404, "".join(event_text(*event) for event in events))

    def log_message(self, *_):
        pass


class Model(ThreadingHTTPServer):
    """Listens on loopback. `received` holds the body of every POST."""

    def __init__(self, command=""):
        super().__init__(("127.0.0.1", 0), Handler)
        self.command, self.received = command, []
        self.address = f"127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()
