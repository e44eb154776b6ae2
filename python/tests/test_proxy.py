import base64
import gc
import os
import select
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress

import pytest

from margingate import Client, GateError, _connections

from .stub import KEY, Handler, Stub

LOGIN = "Basic " + base64.b64encode(b"ann:p@ss").decode()


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """Every name and address leads to loopback, and the developer's own proxy is not used."""
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *more: resolve("127.0.0.1", *more))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=(0.005,)).start()
        try:
            yield server
        finally:
            _connections._close(_connections._own_pool())
            server.shutdown()


class Tunnel(Handler):
    def do_CONNECT(self):
        self.server.requests.append((self.path, dict(self.headers)))
        if self.headers["proxy-authorization"] != LOGIN:
            return self.reply({}, 407)
        with (
            socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as far,
            suppress(ConnectionError),
        ):
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {far: self.connection, self.connection: far}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


@pytest.fixture
def proxy():
    """A proxy that answers plain HTTP requests itself."""
    with serving(Stub()) as server:
        server.RequestHandlerClass = Tunnel
        server.login_url = server.url.replace("//", "//ann:p%40ss@")
        yield server


@pytest.fixture
def secure(tmp_path, monkeypatch):
    key, cert = tmp_path / "key", tmp_path / "cert"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=gate.test"
    names = ["-addext", "subjectAltName=DNS:gate.test"]
    subprocess.run([*make.split(), *names, "-keyout", key, "-out", cert], check=True, capture_output=True)
    monkeypatch.setattr(_connections, "_tls", lambda: ssl.create_default_context(cafile=cert))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert, key)
    server = Stub()
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.RequestHandlerClass = type("Kept", (Handler,), {"protocol_version": "HTTP/1.1"})
    with serving(server):
        yield server


def post(url):
    Client(url, KEY).request("POST", "/any", {})


@pytest.mark.parametrize("name", ["HTTP_PROXY", "http_proxy"])
def test_http_goes_to_the_proxy_with_its_whole_address(stub, proxy, monkeypatch, name):
    monkeypatch.setenv(name, proxy.login_url)
    post(url := f"http://gate.test:{stub.server_port}/base")
    assert (proxy.requests, stub.requests) == ([(f"{url}/any", {})], [])
    assert proxy.headers[0]["host"] == f"gate.test:{stub.server_port}"
    assert proxy.headers[0]["proxy-authorization"] == LOGIN


def test_https_goes_through_one_kept_tunnel_and_neither_side_sees_the_others_secret(secure, proxy, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", proxy.login_url)
    for _ in range(3):
        post(f"https://gate.test:{secure.server_port}")
    [(target, headers)] = proxy.requests
    assert (target, KEY in str(headers)) == (f"gate.test:{secure.server_port}", False)
    assert secure.requests == [("/any", {})] * 3
    assert not any("proxy-authorization" in each for each in secure.headers)


def test_the_certificate_is_still_checked(secure, proxy, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", proxy.login_url)
    with pytest.raises(GateError, match="CERTIFICATE_VERIFY_FAILED"):
        post(f"https://other.test:{secure.server_port}")


# Python 3.10's http.client leaves a refused tunnel's reply for the collector to close.
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_proxy_that_refuses_is_named_and_not_gone_round(secure, proxy, monkeypatch):
    post(url := f"https://gate.test:{secure.server_port}")
    monkeypatch.setenv("HTTPS_PROXY", proxy.url.replace("//", "//ann:wrong@"))
    with pytest.raises(GateError, match=rf"through the proxy 127.0.0.1:{proxy.server_port}: .*407") as raised:
        post(url)
    assert "wrong" not in str(raised.value)
    assert len(secure.requests) == 1
    del raised
    gc.collect()


@pytest.mark.parametrize(
    ("host", "no_proxy", "is_direct"),
    [
        *[("a.gate.test", each, True) for each in ("*", "x, GATE.test", ".gate.test", "*.test", "a.gate.test:PORT")],
        *[("a.gate.test", each, False) for each in ("", "ate.test", "b.a.gate.test", "a.gate.test:1", ".")],
        *[("192.0.2.1", each, True) for each in ("192.0.2.1", "x,192.0.2.0/24", "192.0.2.1:PORT")],
        *[("192.0.2.1", each, False) for each in ("2.1", "192.0.3.0/24")],
        *[(host, "", True) for host in ("127.0.0.1", "localhost", "[::1]")],
        *[(host, "", True) for host in ("gate.localhost", "127.1", "[::ffff:127.0.0.1]")],
        ("notlocalhost", "", False),
    ],
)
def test_no_proxy_and_loopback_are_reached_directly(stub, proxy, monkeypatch, host, no_proxy, is_direct):
    monkeypatch.setenv("HTTP_PROXY", proxy.url.removeprefix("http://"))
    monkeypatch.setenv("NO_PROXY", no_proxy.replace("PORT", str(stub.server_port)))
    post(f"http://{host}:{stub.server_port}")
    assert (len(stub.requests), len(proxy.requests)) == (is_direct, not is_direct)


@pytest.mark.parametrize("url", ["socks5://ann:s3cret@proxy.test", "http://ann:s3cret@proxy.test:port"])
def test_a_proxy_that_cannot_be_used_is_named_without_its_password(monkeypatch, url):
    monkeypatch.setenv("HTTPS_PROXY", url)
    with pytest.raises(GateError, match=r"^HTTPS_PROXY: expected an http:// address") as raised:
        Client("https://gate.test", KEY)
    assert "s3cret" not in str(raised.value)
