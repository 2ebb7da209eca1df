"""Real clients and a real proxy, compressed bodies, and other web origins."""

import gzip
import http.client
import json
import os
import re
import shutil
import socket
import subprocess
import time
from email.utils import parsedate_to_datetime
from urllib.parse import urljoin

import httpx
import pytest
from pydantic import ValidationError

from qeserve.http.settings import Settings
from running import Server, pairs_body, wait_for
from toy import POISON

BODY = json.dumps(pairs_body(("good café", "bad")), ensure_ascii=False)
ORIGIN = "https://app.example.com"
JAVA = """
import java.net.URI;
import java.net.http.*;

class Score {
    public static void main(String[] arguments) throws Exception {
        var client = HttpClient.newHttpClient();
        var request = HttpRequest.newBuilder(URI.create(arguments[0]))
            .POST(HttpRequest.BodyPublishers.ofByteArray(System.in.readAllBytes())).build();
        client.send(request, HttpResponse.BodyHandlers.discarding());
        System.out.write(client.send(request, HttpResponse.BodyHandlers.ofByteArray()).body());
        System.out.flush();
    }
}
"""
NODE = """
fetch(process.argv[1], { method: "POST", body: require("fs").readFileSync(0) })
  .then((response) => response.text()).then(console.log);
"""
NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .;
    server {{ listen unix:{folder}/stripping; location /qe/ {{ proxy_pass {url}/; }} }}
    server {{ listen unix:{folder}/passing; location /qe/ {{ proxy_pass {url}; }} }}
}}
"""


@pytest.fixture(scope="module")
def server(toy):
    options = ["--root-path", "qe/", "--cors-origin", f"{ORIGIN}/", "--max-body-bytes", 3_000_000]
    with Server("--model", toy, *options) as running:
        yield running


@pytest.fixture(scope="module")
def expected(server):
    return server.client.post("/score", content=BODY).raise_for_status().json()


def program(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    return path or pytest.skip(f"{name} is not installed")


@pytest.mark.parametrize(
    "command",
    [
        ["curl", "-s", "--noproxy", "*", "--data-binary", "@-"],
        ["curl", "-s", "--noproxy", "*", "--data-binary", "@-", "--http2"],
        ["curl", "-s", "--noproxy", "*", "-XPOST", "-T-", "--http2"],
        ["java", "-XX:TieredStopAtLevel=1", "Score.java"],
        ["node", "-e", NODE],
    ],
    ids=["curl", "curl offering HTTP/2", "curl in chunks", "Java", "Node"],
)
def test_a_client_gets_its_scores(server, expected, tmp_path, command):
    (tmp_path / "Score.java").write_text(JAVA)
    command = [program(command[0]), *command[1:], f"{server.url}/score"]
    output = subprocess.check_output(command, input=BODY.encode(), cwd=tmp_path, timeout=120)
    assert json.loads(output) == expected


def test_an_upgrade_offer_is_ignored_wherever_the_request_is_split(server, expected):
    request = (
        "POST /score HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUPGRADE: h2c\r\n"
        f"Content-Length: {len(BODY.encode())}\r\n\r\n{BODY}"
    ).encode()
    with server.connect() as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for cut in range(1, request.index(b"{") + 2):
            connection.sendall(request[:cut])
            # By this answer, the server has read the first part alone.
            assert server.client.get("/health").is_success
            connection.sendall(request[cut:])
            (response := http.client.HTTPResponse(connection)).begin()
            assert json.loads(response.read()) == expected


def test_tls_is_refused_at_once(server):
    with pytest.raises(httpx.ConnectError, match="SSL"):
        httpx.get(server.url.replace("http:", "https:"), timeout=20, trust_env=False)


@pytest.mark.parametrize("proxy", ["stripping", "passing"])
def test_everything_works_under_a_prefix_behind_nginx(server, expected, tmp_path_factory, proxy):
    folder = tmp_path_factory.mktemp("ng")
    (folder / "conf").write_text(NGINX.format(folder=folder, url=server.url))
    transport = httpx.HTTPTransport(uds=str(folder / proxy), retries=3)
    command = [program("nginx"), "-p", folder, "-c", "conf", "-e", "stderr"]
    with subprocess.Popen(command) as nginx, httpx.Client(transport=transport) as client:
        try:
            wait_for((folder / proxy).exists)
            assert client.post("http://proxy/qe/score", content=BODY).json() == expected
            for page in ("http://proxy/qe/", "http://proxy/qe/docs"):
                html = client.get(page).raise_for_status().text
                links = re.findall(r"""(?:src="|href="|url: ')(?!\w+:|#)([^"']+)""", html)
                assert len(links) >= 3
                assert all(client.get(urljoin(page, link)).is_success for link in links)
            assert client.get("http://proxy/qe/openapi.json").json()["servers"] == [{"url": "/qe"}]
        finally:
            nginx.terminate()


@pytest.mark.parametrize("path", ["/health", "/nowhere"])
def test_a_response_has_one_date(server, path):
    [date] = server.client.get(path).headers.get_list("date")
    assert parsedate_to_datetime(date).timestamp() == pytest.approx(time.time(), abs=60)


def post(server, content, encoding):
    return server.client.post("/score", content=content, headers={"content-encoding": encoding})


def test_a_gzip_body_is_scored_like_a_plain_one(server, expected):
    plain = BODY.encode()
    members = gzip.compress(plain[:9]) + gzip.compress(plain[9:].ljust(2_999_991))
    for content, encoding in [(gzip.compress(plain), "gzip"), (members, "GZIP"), (plain, "UTF-8")]:
        assert post(server, content, encoding).json() == expected


@pytest.mark.parametrize(
    ("content", "encoding", "status"),
    [
        (gzip.compress(BODY.encode().ljust(3_000_001)), "gzip", 413),
        (gzip.compress(b" " * 10**6) * 2_000, "gzip", 413),
        (gzip.compress(BODY.encode())[:-3], "gzip", 400),
        (gzip.compress(BODY.encode())[:10] + b"\xff" * 40, "gzip", 400),
        (BODY, "gzip", 400),
        (BODY, "br", 415),
    ],
    ids=["a byte too large", "2 GB", "cut", "damaged", "plain", "Brotli"],
)
def test_a_bad_compressed_body_is_refused(server, content, encoding, status):
    assert post(server, content, encoding).json()["status"] == status


def test_only_named_origins_may_call(server):
    def preflight(origin):
        headers = {
            "origin": origin,
            "access-control-request-method": "POST",
            "access-control-request-headers": "authorization,content-type,traceparent",
        }
        return server.client.options("/score", headers=headers)

    assert preflight(ORIGIN).raise_for_status().headers["access-control-allow-origin"] == ORIGIN
    assert "access-control-allow-origin" not in preflight("https://example.com").headers
    for body, status in ((BODY, 200), ("{", 422), (json.dumps(pairs_body((POISON, "a"))), 500)):
        response = server.client.post("/score", content=body, headers={"origin": ORIGIN})
        assert response.status_code == status
        assert response.headers["access-control-allow-origin"] == ORIGIN
        assert "Retry-After" in response.headers["access-control-expose-headers"]


def test_addresses_are_normalised():
    settings = Settings(
        cors_origin=["HTTPS://A.example:443/,http://localhost:3000"],
        root_path="/",
        otlp_endpoint="http://localhost:4318/",
    )
    assert settings.cors_origin == ["https://a.example", "http://localhost:3000"]
    assert (settings.root_path, settings.otlp_endpoint) == ("", "http://localhost:4318/v1/traces")


@pytest.mark.parametrize(
    "option",
    [
        {"cors_origin": ["app.example.com"]},
        {"cors_origin": ["https://example.com/app"]},
        {"cors_origin": ["https://*.example.com"]},
        {"root_path": "https://example.com/qe"},
        {"otlp_endpoint": "localhost:4318"},
    ],
)
def test_an_address_that_could_never_work_is_refused(option):
    with pytest.raises(ValidationError, match="such as"):
        Settings(**option)


def test_a_head_that_no_body_follows_is_sent(server):
    content = BODY.encode()
    with server.connect() as connection:
        head = b"POST /score HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\n"
        connection.sendall(head + b"Content-Length: %d\r\n\r\n" % len(content))
        assert connection.recv(1000) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(
            content + b"HEAD /nothing HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n"
        )
        answers = connection.makefile("rb").read()
    assert re.findall(rb"HTTP/1.1 (\d+)", answers) == [b"200", b"404"]
    assert answers.endswith(b"\r\n\r\n")
