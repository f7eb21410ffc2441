"""The checkout of steps-queues.test.js, as a Celery worker. With keys, it first adds their jobs."""
import json
import os
import sys
from urllib.request import ProxyHandler, build_opener

from celery import Celery

from semel import Semel

app = Celery("orders", broker=f"redis+socket://{os.environ['REDIS_SOCKET']}")
app.conf.broker_transport_options = {"visibility_timeout": 1, "unacked_mutex_expire": 1}
semel = Semel(lease_ms=3000)
call = build_opener(ProxyHandler({})).open


@app.task(acks_late=True, autoretry_for=(Exception,), max_retries=None, default_retry_delay=0.5)
def checkout(key):
    def ask(what, body=None):
        return json.load(call(f"{os.environ['PROVIDER']}/{key}/{what}", body and body.encode()))

    def effect(name):
        def work(claim):
            ask(f"point/in-{name}")
            result = ask(name, claim.key)
            ask(f"point/after-{name}")
            return result

        return work

    def job(step):
        ask("point/before-reserve")
        seat = step("reserve", effect("reserve"), on_lapse="retry")
        ask("point/before-charge")
        paid = step("charge", effect("charge"), check=lambda claim: ask("charge"))
        ask("point/before-mail")
        step("mail", effect("mail"))
        ask("point/before-return")
        return [seat, paid]

    result = semel.steps(job, method="checkout", actor_id="shop", key=key)
    ask("point/before-ack")
    ask("done", json.dumps(result))


for key in sys.argv[1:]:
    checkout.delay(key)
alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
app.worker_main(["--quiet", "worker", "--pool=threads", "--concurrency=32", *alone])
