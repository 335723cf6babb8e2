"""A network camera on loopback, which sends Motion JPEG."""

import io
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image


@contextmanager
def network_camera(frames_of_connection, status=200):
    """Gives the URL. Each connection gets the frames of one call, as fast as they come, and is then closed."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with suppress(ConnectionError):
                for frame in frames_of_connection():
                    jpeg = io.BytesIO()
                    Image.fromarray(frame).save(jpeg, "JPEG", quality=92)
                    head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {jpeg.tell()}\r\n\r\n"
                    self.wfile.write(head.encode() + jpeg.getvalue() + b"\r\n")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://admin:s3cret@127.0.0.1:{server.server_port}/video?key=s3cret"
        finally:
            server.shutdown()
