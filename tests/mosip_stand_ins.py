"""MOSIP's side of both protocols, on loopback: its clients, its token and data share, and a real ActiveMQ broker."""

import base64
import json
import os
import queue
import socket
import ssl
import subprocess
import sys
import threading
import time
import uuid
from array import array
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import stomp
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

ACTIVEMQ_HOME = Path(os.environ.get("ACTIVEMQ_HOME", "/usr/share/activemq"))
SECRET_KEY = "a-secret-for-these-tests"
AUTH_PATH = "/v1/authmanager/authenticate/clientidsecretkey"
PATIENCE_S = 120


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def fastiris_process(*arguments, ready):
    """A command, from when it prints a line with `ready` in it. `process.log` has the lines of its standard error."""
    command = [sys.executable, "-m", "fastiris", *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        process.log = []
        reader = threading.Thread(target=process.log.extend, args=[process.stderr])
        reader.start()
        try:
            wait_until(lambda: any(ready in line for line in process.log) or not reader.is_alive())
            assert process.poll() is None, process.log
            yield process
        finally:
            process.kill()
            reader.join()


def abis_process(gallery_path, config, *options):
    config_path = Path(f"{gallery_path}.json")
    config_path.write_text(json.dumps(config))
    return fastiris_process("mosip", "abis", gallery_path, "--config", config_path, *options, ready='"connected"')


def sdk_segment(data, subtype="Left", kind="IRIS"):
    info = {"type": [kind], "subtype": [subtype], "level": "RAW", "purpose": "ENROLL"}
    return {
        "birInfo": {"integrity": False},
        "bdbInfo": info,
        "bdb": array("b", data).tolist(),
        "sb": [1],
        "sbInfo": None,
    }


def sdk_envelope(request):
    return {"version": "1.0", "request": base64.b64encode(json.dumps(request).encode()).decode()}


def abis_request(operation, **fields):
    header = {"id": f"mosip.abis.{operation}", "version": "1.1", "requesttime": "2020-03-29T07:01:24.692Z"}
    return header | {"requestId": str(uuid.uuid4())} | fields


class Broker:
    """ActiveMQ, with its messages in `folder`. With a PKCS #12 `key_store`, it also speaks TLS on `tls_port`."""

    def __init__(self, folder, key_store=None):
        self.port = free_port()
        self.tls_port = free_port()
        connectors = f"stomp://127.0.0.1:{self.port}"
        properties = {"activemq.home": ACTIVEMQ_HOME, "activemq.base": folder}
        if key_store:
            connectors = f"stomp+ssl://127.0.0.1:{self.tls_port},{connectors}"
            properties |= {"javax.net.ssl.keyStore": key_store, "javax.net.ssl.keyStorePassword": "password"}
        self._folder = folder
        self._command = [
            *("java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"),
            *(f"-D{name}={value}" for name, value in properties.items()),
            *("-jar", ACTIVEMQ_HOME / "bin" / "activemq.jar", "start"),
            f"broker:({connectors})?useJmx=false&advisorySupport=false",
        ]

    def _listens(self):
        assert self._process.poll() is None, Path(self._folder, "broker.log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def start(self):
        with open(Path(self._folder, "broker.log"), "ab") as log:
            self._process = subprocess.Popen(self._command, cwd=self._folder, stdout=log, stderr=log)
        wait_until(self._listens)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.kill()


class Registrar(stomp.ConnectionListener):
    """MOSIP's registration processor, on a pair of queues of its own."""

    def __init__(self, broker):
        name = uuid.uuid4().hex
        self.config = {"host": "127.0.0.1", "port": broker.port}
        self.config |= {"request_queue": f"to-{name}", "answer_queue": f"from-{name}"}
        self.frames = queue.SimpleQueue()
        self._receipts = queue.SimpleQueue()
        self.connect()

    def connect(self):
        address = (self.config["host"], self.config["port"])
        self._connection = stomp.Connection12([address], auto_content_length=False)
        self._connection.set_listener("registrar", self)
        self._connection.connect(wait=True)
        self._connection.transport.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._connection.subscribe(f"/queue/{self.config['answer_queue']}", "answers")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._connection.disconnect()

    def on_message(self, frame):
        self.frames.put(frame)

    def on_receipt(self, frame):
        self._receipts.put(frame)

    def send(self, *requests, as_bytes=False, **headers):
        """Put requests in the queue together, and wait until the broker has them."""
        transaction = self._connection.begin()
        for request in requests:
            body = request if isinstance(request, bytes) else json.dumps(request).encode()
            own_headers = {"persistent": "true", "transaction": transaction, **headers}
            if as_bytes:
                own_headers["content-length"] = len(body)
            self._connection.send(f"/queue/{self.config['request_queue']}", body, headers=own_headers)
        self._connection.commit(transaction, receipt=transaction)
        self._receipts.get(timeout=PATIENCE_S)

    def answer(self):
        return json.loads(self.frames.get(timeout=PATIENCE_S).body)

    def ask(self, *requests, **options):
        self.send(*requests, **options)
        return [self.answer() for _ in requests]


def new_key():
    return rsa.generate_private_key(65537, 2048)


def write_key(key, path):
    form = serialization.PrivateFormat.PKCS8
    Path(path).write_bytes(key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()))


def sealed(record, key, old_nonce_bytes=None):
    """A record as the data share gives it: from MOSIP 1.2.0, or before that with a nonce of so many bytes."""
    aes_key = os.urandom(32)
    oaep = padding.OAEP(padding.MGF1(hashes.SHA256()), hashes.SHA256(), None)
    header = os.urandom(32) + key.public_key().encrypt(aes_key, oaep)
    random = os.urandom(old_nonce_bytes or 32)
    if old_nonce_bytes:
        data = AESGCM(aes_key).encrypt(random, record, None) + random
    else:
        header = b"VER_R2" + header
        data = random + AESGCM(aes_key).encrypt(random[:12], record, random)
    return base64.urlsafe_b64encode(header + b"#KEY_SPLITTER#" + data).rstrip(b"=")


def mosip_error(code):
    return json.dumps({"response": None, "errors": [{"errorCode": code, "message": "failed"}]}).encode()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def reply(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(body)

    def do_POST(self):
        self.server.paths.append(self.path)
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["request"]
        if self.path != AUTH_PATH:
            return self.server.files[self.path](self)
        if request != {"appId": "abis", "clientId": "fastiris", "secretKey": SECRET_KEY}:
            return self.reply(mosip_error("KER-ATH-026"))
        self.server.tokens.append(f"token.{uuid.uuid4().hex}")
        self.reply(b"{}", **{"Set-Cookie": f"Authorization={self.server.tokens[-1]}; Path=/; Secure; HttpOnly"})

    def do_GET(self):
        self.server.paths.append(self.path)
        content = self.server.files.get(self.path)
        if self.headers["Cookie"] not in [f"Authorization={token}" for token in self.server.tokens[-1:]]:
            self.reply(mosip_error("KER-ATH-401"))
        elif content is None:
            self.reply(b"not found", 404)
        elif callable(content):
            content(self)
        else:
            self.reply(content)


class DataShareServer(ThreadingHTTPServer):
    """The token and the records. Only the last of its `tokens` is valid, and `paths` lists all that it was asked."""

    request_queue_size = 64

    def __init__(self, key_path, certificate=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.key_path = key_path
        self.key = serialization.load_pem_private_key(Path(key_path).read_bytes(), None)
        self.origin = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        self.files = {}
        self.tokens = []
        self.paths = []
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, key_path)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def url_of(self, content):
        """The URL of some bytes, or of a function that is given the request's handler."""
        path = f"/v1/datashare/get/policy/partner/{uuid.uuid4().hex}"
        self.files[path] = content
        return self.origin + path

    def share(self, record):
        return self.url_of(sealed(record, self.key))

    def config(self, broker_config):
        auth = {"url": self.origin + AUTH_PATH, "app_id": "abis", "client_id": "fastiris", "secret_key": SECRET_KEY}
        data_share = {"hosts": [self.origin], "private_keys": [str(self.key_path)]}
        return {"broker": dict(broker_config), "auth": auth, "data_share": data_share}
