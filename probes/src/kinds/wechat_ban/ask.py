"""Asks WeChat for one article with the app's stored login. Runs inside the container, in /app.

The login never leaves: only the JSON lines written here are read, and they hold no exception text, because the
token is part of the URL.
"""

from __future__ import annotations

import base64
import contextlib
import glob
import importlib
import json
import os
import re
import sqlite3
import sys
import urllib.request
from typing import Any, NoReturn
from unittest import mock

BASE_URL, GIVEN_FAKEID = sys.argv[1:3]
LARGEST_REPLY = 4 << 20
# The app asks as a browser does. A request that looked different could get another answer, on the same login.
AGENT = (
    "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/537.36 (KHTML, like Gecko)"
    " Chrome/131.0.0.0 Safari/537.36"
)
# The app prints banners and parses the arguments when it is imported.
CHANNEL = os.fdopen(os.dup(1), "w")
NOWHERE = os.open(os.devnull, os.O_WRONLY)
os.dup2(NOWHERE, 1)
os.dup2(NOWHERE, 2)
del sys.argv[1:]


def say(**fields: Any) -> None:
    print("\n" + json.dumps(fields), file=CHANNEL, flush=True)


def finish(**fields: Any) -> NoReturn:
    say(**fields)
    os._exit(0)  # The app may have started threads.


def login(requests: Any) -> tuple[str, str]:
    # The import looks for a new release, with no timeout.
    no_requests = mock.patch.object(requests.Session, "request", side_effect=requests.ConnectionError())
    no_urllib = mock.patch.object(urllib.request, "urlopen", side_effect=OSError())
    with no_requests, no_urllib:
        store = importlib.import_module("driver.token")
        return str(store.get("token", "") or ""), str(store.get("cookie", "") or "")


def fakeid_of_a_feed() -> str | None:
    for path in sorted(glob.glob("data/*.db")):
        try:
            with contextlib.closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True, timeout=2)) as database:
                database.row_factory = sqlite3.Row
                feeds = [dict(row) for row in database.execute("SELECT * FROM feeds LIMIT 1000")]
        except sqlite3.Error:
            continue
        for feed in sorted(feeds, key=lambda feed: feed.get("status") != 1):
            number = re.fullmatch(r"MP_WXS_(\d+)", str(feed.get("id")))
            if re.fullmatch(r"[A-Za-z0-9+/]{8,}={0,2}", str(feed.get("faker_id") or "")):
                return str(feed["faker_id"])
            if number:
                return base64.b64encode(number[1].encode()).decode()
    return None


def count_articles(reply: dict[str, Any]) -> int:
    """The page is JSON inside a string, and so is each of its entries."""

    def decoded(value: Any) -> Any:
        return json.loads(value) if value and isinstance(value, str) else value or {}

    entries = decoded(reply.get("publish_page")).get("publish_list") or []
    return sum(len(decoded(entry.get("publish_info")).get("appmsgex") or []) for entry in entries)


def main() -> NoReturn:
    say(phase="reading the app's login")
    requests = importlib.import_module("requests")
    token, cookie = login(requests)
    if not token or not cookie:
        finish(error="no-login")
    fakeid = GIVEN_FAKEID or fakeid_of_a_feed() or finish(error="no-feed")

    say(phase="waiting for WeChat", requested=True)
    query = {"sub": "list", "sub_action": "list_ex", "begin": 0, "count": 1, "fakeid": fakeid, "token": token}
    query.update({"type": "101_1", "free_publish_type": 1, "lang": "zh_CN", "f": "json", "ajax": 1})
    url = BASE_URL.rstrip("/") + "/cgi-bin/appmsgpublish"
    headers = {"Cookie": cookie, "User-Agent": AGENT, "Referer": BASE_URL.rstrip("/") + "/", "Accept-Language": "zh-CN"}
    try:
        response = requests.get(url, params=query, headers=headers, allow_redirects=False, stream=True)
        body = b""
        for chunk in response.iter_content(1 << 16):
            body += chunk
            if len(body) > LARGEST_REPLY:
                finish(error="shape", kind="too large")
    except requests.exceptions.SSLError as error:
        finish(error="tls", kind=type(error).__name__)
    except requests.ConnectionError as error:
        finish(error="offline" if "unreachable" in str(error) else "connect", kind=type(error).__name__)
    except requests.exceptions.ChunkedEncodingError as error:
        finish(error="cut", kind=type(error).__name__)
    if response.status_code != 200:
        finish(error="status", kind=f"HTTP {response.status_code}")

    try:
        reply = json.loads(body)
        ret, message = reply["base_resp"]["ret"], str(reply["base_resp"].get("err_msg", ""))
        if type(ret) is not int:
            raise TypeError
        articles = count_articles(reply) if ret == 0 else 0
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        finish(error="shape", kind=type(error).__name__)
    secrets = [token, *(part.partition("=")[2].strip() for part in cookie.split(";"))]
    plain = re.fullmatch(r"[A-Za-z ]{0,40}", message) and not any(len(s) > 3 and s in message for s in secrets)
    finish(ret=ret, articles=articles, message=message if plain else "")


try:
    main()
except BaseException as error:
    finish(error="broke", kind=type(error).__name__)
