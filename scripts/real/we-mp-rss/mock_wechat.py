"""A mock of WeChat's article list on the container's loopback: HTTP on 8000, self-signed TLS on 8443.

The fakeid chooses the reply. It runs as process 1 and, like the real app's start script, reaps nothing.
"""

import json
import sqlite3
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

TOKEN, COOKIE = 1907315522, "slave_sid=COOKIESECRET; other=1"
FEED = "MzA0MTUyNjM3OA=="


def page(articles: int) -> str:
    entry = {"publish_info": json.dumps({"appmsgex": [{"title": "t"}] * articles})}
    return json.dumps({"base_resp": {"ret": 0}, "publish_page": json.dumps({"publish_list": [entry]})})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        query = {name: values[0] for name, values in parse_qs(urlsplit(self.path).query).items()}
        fakeid = query.get("fakeid", "hang")
        with open("/tmp/requests", "a") as log:
            print(fakeid, query.get("count"), file=log)
        if fakeid == "hang":
            threading.Event().wait()
        if query["token"] != str(TOKEN) or self.headers["Cookie"] != COOKIE:
            fakeid = "200003"
        if not self.headers["User-Agent"].startswith("Mozilla/") or not self.headers["Referer"]:
            fakeid = "200013"
        replies = {FEED: page(1), "none": page(0), "html": f"<html>{self.path}</html>", "no-ret": '{"base_resp": {}}'}
        body = replies.get(fakeid) or json.dumps({"base_resp": {"ret": int(fakeid), "err_msg": f"for {TOKEN}"}})
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body.encode())


Path("/app/data/wx.lic").write_text(json.dumps({"token": TOKEN, "cookie": COOKIE}))
with sqlite3.connect("/app/data/db.db") as database:
    database.execute("CREATE TABLE feeds (id, faker_id, status)")
    database.execute("INSERT INTO feeds VALUES ('MP_WXS_1', 'cGF1c2VkLWZlZWQ=', 0), ('MP_WXS_3041526378', NULL, 1)")
plain, secure = (ThreadingHTTPServer(("127.0.0.1", port), Handler) for port in (8000, 8443))
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("/app/cert.pem", "/app/key.pem")
secure.socket = tls.wrap_socket(secure.socket, server_side=True)
threading.Thread(target=secure.serve_forever).start()
Path("/tmp/requests").touch()
plain.serve_forever()
