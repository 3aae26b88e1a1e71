#!/usr/bin/env python3
"""Publishes text and reads its counts, speaking the NATS protocol with the standard library alone."""

import json
import os
import socket
import uuid
from urllib.parse import urlsplit

server = urlsplit(os.environ.get("NATS_URL", "nats://127.0.0.1:4222"))
nats = socket.create_connection((server.hostname, server.port or 4222), timeout=30).makefile("rwb")
inbox = f"_INBOX.{uuid.uuid4().hex}"
nats.write(f'CONNECT {{"verbose":false}}\r\nSUB {inbox} 1\r\n'.encode())


def request(subject, text):
    """Sends text to a subject and returns the JSON reply."""
    body = text.encode()
    nats.write(f"PUB {subject} {inbox} {len(body)}\r\n".encode() + body + b"\r\n")
    nats.flush()
    while not (line := nats.readline()).startswith(b"MSG "):
        if not line or line.startswith(b"-ERR"):
            raise ConnectionError(line.decode() or "the server closed the connection")
        if line.startswith(b"PING"):
            nats.write(b"PONG\r\n")
            nats.flush()
    reply = json.loads(nats.read(int(line.split()[-1]) + len("\r\n")))
    if "error" in reply:
        raise RuntimeError(reply["error"]["description"])
    return reply


request("jetcount.default.lines", "to be or not to be")  # answered once it is stored
for row in request("jetcount.default.query.top", json.dumps({"n": 2, "wait": True}))["words"]:
    print(row["word"], row["count"])
