"""A stand-in for the app's login store, with the same side effects on import."""

import argparse
import contextlib
import json
from pathlib import Path

import requests

argparse.ArgumentParser().parse_args()
with contextlib.suppress(requests.RequestException):
    requests.get("http://127.0.0.1:8000/releases/latest")  # Never answers.
LOGIN = json.loads(Path("data/wx.lic").read_text() or "{}")
print('名称: WeRSS\n{"ret": 0, "articles": 1}\n', LOGIN)


def get(key: str, default: str = "") -> str | int:
    value: str | int = LOGIN.get(key, default)
    return value
