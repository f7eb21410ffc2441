"""One request and its answer."""
from __future__ import annotations

import asyncio
import functools
import importlib.util
import ipaddress
import re
import ssl
import urllib.request
from contextlib import suppress

import anyio
import httpx

from ._answer import Answer, lost, read_answer
from ._errors import invalid

IDLE_CONNECTIONS = 8

_url_of = functools.lru_cache(httpx.URL)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _proxy_for(url: httpx.URL) -> httpx.Proxy | None:
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or _is_loopback(url.host) or urllib.request.proxy_bypass(url.netloc.decode()):
        return None
    try:
        found = httpx.Proxy(proxy if "://" in proxy else f"http://{proxy}")
    except (ValueError, httpx.InvalidURL):
        raise invalid("url", "The environment names a proxy for it that is no URL.") from None
    if found.url.scheme.startswith("socks") and not importlib.util.find_spec("socksio"):
        raise invalid("url", "The environment names a SOCKS proxy for it. Install socksio.")
    return found


class Endpoint:
    """Where Semel is, and how to get in."""

    def __init__(self, url: str, token: str, ssl_context: ssl.SSLContext | None) -> None:
        try:
            parsed = httpx.URL(url)
        except httpx.InvalidURL:
            parsed = httpx.URL()
        if not url:
            raise invalid("url", "Give one, or set SEMEL_URL.")
        is_plain = parsed.host and not (parsed.query or parsed.userinfo or parsed.fragment)
        if parsed.scheme not in ("http", "https") or not is_plain:
            raise invalid("url", "Must be like http://127.0.0.1:8787, with no user and no query.")
        # One that was read from a file often ends in a newline.
        token = token.strip()
        if not token:
            raise invalid("token", "Give one, or set SEMEL_TOKEN.")
        if not re.fullmatch("[!-~]+", token):
            raise invalid("token", "It has characters that no token has.")
        self.url = url.rstrip("/")
        self.headers = {"authorization": f"Bearer {token}", "content-type": "application/json"}
        self.proxy = _proxy_for(parsed)
        self._is_ssl_given = ssl_context is not None
        self._ssl_context = ssl_context or self._default_ssl_context()

    def _default_ssl_context(self) -> ssl.SSLContext:
        # Loading the system's certificates takes a while, and plain HTTP needs none.
        if httpx.URL(self.url).scheme == "https":
            return ssl.create_default_context()
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

    @property
    def ssl_context(self) -> ssl.SSLContext:
        # gevent's patch replaces the class, and httpx then refuses a context from before it.
        if not self._is_ssl_given and type(self._ssl_context) is not ssl.SSLContext:
            self._ssl_context = self._default_ssl_context()
        return self._ssl_context


class Connections:
    """Uses httpx's transports, and not its client, which logs each URL with the ids in it.

    Each request has a transport to itself, so one that is cut off cannot spoil a shared pool.
    """

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._idle: list[httpx.AsyncHTTPTransport] = []

    async def warm_up(self) -> None:
        """httpx imports much on first use, which must not count against a lease or a timeout."""
        self._idle.append(self._open())
        await anyio.sleep(0)

    async def request(self, path: str, body: bytes | None, timeout: float) -> Answer:
        transport = self._idle.pop() if self._idle else self._open()
        is_reusable = False
        try:
            answer = await asyncio.wait_for(self._exchange(transport, path, body), timeout)
            is_reusable = len(self._idle) < IDLE_CONNECTIONS
            return answer
        except asyncio.TimeoutError:
            return lost("timeout")
        except Exception as error:
            # httpx lets errors of ssl and anyio through. To us they all are a lost answer.
            return _failure(error)
        finally:
            if is_reusable:
                self._idle.append(transport)
            else:
                with suppress(Exception):
                    await transport.aclose()

    async def close(self) -> None:
        while self._idle:
            with suppress(Exception):
                await self._idle.pop().aclose()

    def _open(self) -> httpx.AsyncHTTPTransport:
        return httpx.AsyncHTTPTransport(
            verify=self._endpoint.ssl_context, proxy=self._endpoint.proxy
        )

    async def _exchange(
        self, transport: httpx.AsyncHTTPTransport, path: str, body: bytes | None
    ) -> Answer:
        request = httpx.Request(
            "POST" if body else "GET",
            _url_of(self._endpoint.url + path) if body else self._endpoint.url + path,
            headers=self._endpoint.headers,
            content=body,
        )
        response = await transport.handle_async_request(request)
        text = await response.aread()
        answer = read_answer(response.status_code, text)
        pause = response.headers.get("retry-after", "")
        if answer.status == 429 and pause.isdecimal():
            answer.retry_after = int(pause)
        return answer


def _failure(error: Exception) -> Answer:
    # Waiting does not mend a certificate, or a url with the wrong scheme.
    if reason := re.search(r"CERTIFICATE_\w+|WRONG_VERSION_NUMBER", str(error)):
        return Answer(0, code="tls_failed", error=f"TLS with Semel failed ({reason[0]}).")
    return lost(type(error).__name__)
