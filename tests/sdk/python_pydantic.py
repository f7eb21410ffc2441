"""The Python client with pydantic 2. python.test.js runs it against a replica."""
import datetime
import decimal
import ipaddress
import json
import pathlib
import unittest
import uuid
from collections.abc import Iterable

import pydantic
from pydantic import BaseModel, ConfigDict, HttpUrl, RootModel, SecretStr
from python_stage import Case
from semel import KeyReuse, ResultOmitted, ValidationFailed

NOON = datetime.datetime(2026, 3, 1, 12, tzinfo=datetime.timezone.utc)
URL = HttpUrl("https://shop.example/hook")


class Tag(BaseModel, frozen=True):
    name: str


class Order(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    idempotency_key: str = "order-1"
    actor_id: str = "alice"
    hook: HttpUrl = URL
    wait: datetime.timedelta = datetime.timedelta(minutes=90)
    at: datetime.datetime = NOON
    price: decimal.Decimal = decimal.Decimal("0.10")
    path: pathlib.Path = pathlib.Path("/srv")
    host: ipaddress.IPv4Address = ipaddress.IPv4Address("127.0.0.1")
    image: bytes = b"\xff"
    by_id: dict[uuid.UUID, int] = {uuid.UUID(int=1): 1}
    tags: frozenset[Tag] = frozenset({Tag(name="a"), Tag(name="b")})


class Login(BaseModel):
    password: SecretStr


class Models(Case):
    def test_a_model_is_args_and_a_result(self):
        charge = self.semel.wrap(method=self.method)(lambda order: order)
        first = charge(Order())
        self.assertEqual(Order.model_validate_json(json.dumps(first)), Order())
        self.assertEqual(self.once(self.never, args=Order()), first)
        self.assertRaises(KeyReuse, charge, Order(wait=datetime.timedelta(1)))
        self.assertRaises(KeyReuse, charge, Order(hook="https://shop.example/other"))

    def test_values_need_no_model_around_them(self):
        given = {"hook": URL, "waits": [datetime.timedelta(seconds=5)], NOON.date(): NOON}
        stored = {"hook": str(URL), "waits": ["PT5S"], "2026-03-01": NOON.isoformat()}
        self.assertEqual(self.once(lambda claim: given, args=given), stored)
        self.assertEqual(self.once(self.never, args=stored), stored)

    def test_a_time_is_the_same_text_in_any_model(self):
        plain = pydantic.create_model("Plain", at=(datetime.datetime, NOON))()
        self.assertEqual(self.once(lambda claim: plain), {"at": NOON.isoformat()})
        self.assertEqual(self.once(lambda claim: Order(), key="order-2")["at"], NOON.isoformat())

    def test_a_set_is_the_same_in_every_process(self):
        letters = list("abcdefghijklmnop")
        for index, given in enumerate([set(letters), RootModel[set[str]](set(letters))]):
            self.assertEqual(self.once(lambda claim: given, key=f"order-{index}"), letters)

    def test_secrets_are_compared_and_neither_sent_nor_masked(self):
        login = Login(password="private")
        self.assertIs(self.once(lambda claim: login, args=[login]), login)
        self.assertRaises(ResultOmitted, self.once, self.never, args=[Login(password="private")])
        self.assertRaises(KeyReuse, self.once, self.never, args=[Login(password="other")])

    def test_what_pydantic_would_empty_or_use_up_is_refused(self):
        rows = pydantic.create_model("Rows", rows=(Iterable[int], ...))(rows=iter([1, 2]))
        for args in rows, [URL, float("nan")], [URL, object()]:
            self.assertRaises(ValidationFailed, self.once, self.never, args=args)
        self.assertEqual(list(rows.rows), [1, 2])


if __name__ == "__main__":
    unittest.main()
