"""A load client that leaves the CPU to the server: requests are encoded beforehand and written to plain sockets."""

import selectors
import socket
import time

import msgspec


def post(path, document):
    body = msgspec.json.encode(document)
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    return f"{head}\r\n\r\n".encode() + body


def drive(port, lanes):
    """Send each lane's requests in turn on a connection of its own. Return the seconds and the points accepted."""
    selector, answers = selectors.DefaultSelector(), []
    connections = [socket.create_connection(("127.0.0.1", port)) for _ in lanes]
    started = time.perf_counter()
    for connection, lane in zip(connections, map(iter, lanes), strict=True):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.sendall(next(lane))
        selector.register(connection, selectors.EVENT_READ, (lane, bytearray()))
    while selector.get_map():
        for (connection, _, _, (lane, received)), _ in selector.select():
            received += connection.recv(65536) or _fail("the server hung up")
            head, _, body = received.partition(b"\r\n\r\n")
            if body and len(body) == int(head.partition(b"content-length:")[2].split(None, 1)[0]):
                answers.append(
                    body if head.startswith(b"HTTP/1.1 200") else _fail(received[:1000].decode(errors="replace"))
                )
                received.clear()
                if request := next(lane, None):
                    connection.sendall(request)
                else:
                    selector.unregister(connection)
    seconds = time.perf_counter() - started
    for connection in connections:
        connection.close()
    return seconds, sum(msgspec.json.decode(answer)["accepted"] for answer in answers)


def _fail(reason):
    raise RuntimeError(reason)
