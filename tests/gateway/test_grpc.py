"""A real gRPC client and server, with rules on the methods and a secret between them."""

import os
import queue
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from peers import HOST, PATIENCE

VALUE, STAND_IN = "Real/value+0123456789", "stand-in-aaaaaaaaaaaa"
CALL = {"metadata": [("authorization", STAND_IN)], "timeout": PATIENCE}
OPTIONS = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]


def reflect(request, context):
    token = dict(context.invocation_metadata())["authorization"]
    context.set_trailing_metadata([("seen", token), ("real", str(token == VALUE))])
    return request + token.encode()


def fail(request, context):
    context.abort(grpc.StatusCode.NOT_FOUND, f"no such thing for {VALUE}")


@pytest.fixture
def server(site):
    with ThreadPoolExecutor(4) as pool:
        server = grpc.server(pool, options=OPTIONS)
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("test.Echo", {
            "Reflect": grpc.unary_unary_rpc_method_handler(reflect),
            "Fail": grpc.unary_unary_rpc_method_handler(fail),
            "Chat": grpc.stream_stream_rpc_method_handler(lambda requests, _: iter(requests)),
        })])
        server.port = server.add_secure_port("127.0.0.1:0", grpc.ssl_server_credentials(
            [((site.folder / "site.key").read_bytes(), site.certificate.read_bytes())]))
        server.start()
        yield server
        server.stop(None).wait()


@pytest.fixture
def channel(gateway, server):
    box = gateway.box(server.port, {"host": HOST, "paths": ["/test.Echo/*"]})
    box.secrets({"host": HOST, "stand_in": STAND_IN, "value": VALUE})
    with grpc.secure_channel(f"ipv4:{box.address}:{server.port}",
                             grpc.ssl_channel_credentials(box.authority.read_bytes()),
                             [*OPTIONS, ("grpc.ssl_target_name_override", HOST)]) as channel:
        yield channel


@pytest.mark.parametrize("size", [0, 10 << 20])
def test_a_call_with_trailers(channel, size):
    data = os.urandom(size)
    reply, call = channel.unary_unary("/test.Echo/Reflect").with_call(data, **CALL)
    assert reply == data + STAND_IN.encode()
    assert dict(call.trailing_metadata()) == {"seen": STAND_IN, "real": "True"}


def test_each_message_arrives_before_the_next_is_sent(channel):
    questions = queue.Queue()
    answers = channel.stream_stream("/test.Echo/Chat")(iter(questions.get, None), **CALL)
    for message in b"first", b"", b"x" * 300000, VALUE.encode(), b"last":
        questions.put(message)
        assert next(answers) == message.replace(VALUE.encode(), STAND_IN.encode())
    questions.put(None)
    assert list(answers) == [] and answers.code() == grpc.StatusCode.OK


def test_many_calls_at_once(channel):
    method = channel.unary_unary("/test.Echo/Reflect")
    calls = [method.future(b"%d" % number, **CALL) for number in range(400)]
    assert [call.result() for call in calls] == [f"{number}{STAND_IN}".encode()
                                                 for number in range(400)]


def failure(channel, method):
    error = channel.unary_unary(method).future(b"", **CALL).exception()
    return error.code(), error.details()


def test_failures_say_whose_they_are(channel, server):
    assert failure(channel, "/test.Echo/Fail") == (grpc.StatusCode.NOT_FOUND,
                                                   f"no such thing for {STAND_IN}")
    code, text = failure(channel, "/test.Admin/Wipe")
    assert code == grpc.StatusCode.PERMISSION_DENIED
    assert text.startswith("cgfence: Blocked: POST") and text.endswith("/test.Echo/*.")
    server.stop(None).wait()
    code, text = failure(channel, "/test.Echo/Reflect")
    assert code == grpc.StatusCode.UNAVAILABLE and "not the sandbox's policy" in text
