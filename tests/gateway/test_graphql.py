"""`mutations`: a GraphQL request passes only if all that it can change is listed."""

import json

import pytest
from peers import HOST, request

RULE = {"host": HOST, "paths": ["/graphql"], "mutations": ["open"]}
JSON = "Content-Type: application/json"


def post(gateway, origin, body, *headers, target="/graphql"):
    body = body if isinstance(body, bytes) else json.dumps({"query": body}).encode()
    client = gateway.box(origin.port, RULE).connect()
    return body, client.send(request(target, *headers or [JSON], method="POST", body=body))


@pytest.mark.parametrize("query", [
    "{ viewer { login } } # any query", 'query Q { search(text: "mutation { merge }") { id } }',
    'mutation M($i: In = {a: "}\\""}) { x: open(input: $i) { merge { ...F } } } fragment F{a}',
    "query mutation { merge }"])
def test_queries_and_listed_mutations_arrive_whole(query, gateway, origin):
    body, _ = post(gateway, origin, query)
    server = origin.accept()
    assert server.head().startswith("POST /graphql ") and server.read(len(body)) == body


@pytest.mark.parametrize("query", [
    "mutation { merge }", "mutation { open merge }", "mutation { open: merge }",
    "query A { a } mutation B { merge }", "mutation { open(a: {b: 1}) { c } merge(d: 2) }",
    "mutation { ...F } fragment F on Mutation { merge }", "mutation { ... on Mutation { merge } }",
    'mutation { open #"\n merge #"\n }', 'mutation { open(a: """ ") """) merge(b: "") }',
    "\ufeffmutation { merge }", "subscription { a }", "mutation { open", '"x" mutation { merge }',
    b'{"query": "{a}", "query": "mutation{merge}"}', b'[{"query": "mutation{merge}"}]',
    b'{"query": "{a}", "id": "stored"}', b'{"query": "\\u006dutation{merge}"}',
    pytest.param("{" + "a " * (1 << 19) + "}", id="too long")])
def test_any_other_reaches_no_server(query, gateway, origin):
    _, client = post(gateway, origin, query)
    assert client.head().startswith("HTTP/1.1 403") and not origin.was_reached()
    assert "mutation" in gateway.denial()["message"]


@pytest.mark.parametrize("headers, target", [
    ((JSON,), "/graphql?query=mutation%7Bmerge%7D"), ((JSON, "Content-Encoding: gzip"), "/graphql"),
    (("Content-Type: application/x-www-form-urlencoded",), "/graphql")])
def test_a_form_that_servers_read_differently_is_refused(headers, target, gateway, origin):
    _, client = post(gateway, origin, "{a}", *headers, target=target)
    assert client.head().startswith("HTTP/1.1 403") and not origin.was_reached()
