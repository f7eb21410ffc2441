"""What only Python can do to a client. python.test.js runs each class against a replica."""
import asyncio
import contextvars
import dataclasses
import datetime
import decimal
import enum
import gc
import inspect
import logging
import os
import pickle
import signal
import sys
import threading
import time
import unittest
import uuid
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import semel
from python_stage import PATIENCE, Case
from semel import AsyncClaim, Claim, KeyReuse, ResultOmitted, Semel, SemelError, ValidationFailed


class Unit(enum.Enum):
    MILLIGRAM = "mg"


@dataclasses.dataclass
class Order:
    idempotency_key: str
    actor_id: str


class Values(Case):
    def test_the_first_caller_gets_what_replays_get(self):
        noon = datetime.datetime(2026, 3, 1, 12, tzinfo=datetime.timezone.utc)
        pairs = [
            ((1, (2,)), [1, [2]]),
            ({1: "a", None: "b"}, {"1": "a", "null": "b"}),
            (decimal.Decimal("0.10"), "0.10"),
            (noon, "2026-03-01T12:00:00+00:00"),
            (noon.date(), "2026-03-01"),
            (uuid.UUID(int=1), "00000000-0000-0000-0000-000000000001"),
            (Unit.MILLIGRAM, "mg"),
            (Order("k", "a"), {"idempotency_key": "k", "actor_id": "a"}),
            (10**30 + 1, 10**30 + 1),
            (1.0, 1.0),
        ]
        for index, (given, expected) in enumerate(pairs):
            first = self.once(lambda claim: given, key=f"order-{index}")
            replay = self.once(self.never, key=f"order-{index}")
            self.assertEqual([repr(first), repr(replay)], [repr(expected)] * 2)

    def test_a_result_with_no_json_form_is_omitted(self):
        broken = mock.Mock(**{"model_dump.side_effect": OSError})
        results = [
            float("nan"),
            [float("inf")],
            iter([1]),
            {object(): 3},
            {1: 1, "1": 2},
            "\ud800",
            broken,
        ]
        for index, given in enumerate(results):
            self.assertIs(self.once(lambda claim: given, key=f"order-{index}"), given)
            self.assertRaises(ResultOmitted, self.once, self.never, key=f"order-{index}")

    def test_args_with_no_json_form_are_refused_before_the_work(self):
        for args in [float("nan"), object(), b"\xff", {1: 1, "1": 2}, "\ud800", 10**30]:
            with self.assertRaisesRegex(ValidationFailed, "^args: "):
                self.once(self.never, args=args)

    def test_args_are_compared_as_json(self):
        self.once(lambda claim: 1, args={1: (decimal.Decimal("1.5"),), "n": 2**62})
        self.assertEqual(self.once(self.never, args={"n": 2**62, "1": ["1.5"]}), 1)
        self.assertRaises(KeyReuse, self.once, self.never, args={"n": 2**62 + 1, "1": ["1.5"]})

    def test_a_key_may_be_an_integer_or_a_uuid(self):
        for key in [17, uuid.uuid4()]:
            self.assertEqual(self.once(lambda claim: claim.key, key=key), str(key))
        for key in [True, 1.5, b"order", None]:
            self.assertRaises(ValidationFailed, self.once, self.never, key=key)

    def test_an_error_survives_the_way_back_from_a_worker_process(self):
        error = semel.ResultNotStored("Lost.", code="unavailable", status=503)
        error.result = [1]
        copy = pickle.loads(pickle.dumps(error))
        self.assertEqual((str(copy), copy.code, copy.result), ("Lost.", "unavailable", [1]))


class Decorators(Case):
    def test_positional_named_and_default_arguments_are_one_job(self):
        @self.semel.wrap(method=self.method)
        def charge(idempotency_key, actor_id, cents=5, *, claim, **notes):
            """Charges."""
            return [claim.fence, cents, notes]

        first = charge("order-1", "alice", note="a")
        self.assertEqual(first, [self.entry()["fence"], 5, {"note": "a"}])
        again = charge(note="a", cents=5, actor_id="alice", idempotency_key="order-1")
        self.assertEqual(again, first)
        self.assertRaises(KeyReuse, charge, "order-1", "alice", 6, note="a")
        self.assertRaises(TypeError, charge, "order-2")
        self.assertEqual((charge.__name__, charge.__doc__), ("charge", "Charges."))
        self.assertNotIn("claim", inspect.signature(charge).parameters)

    def test_self_is_not_among_the_args(self):
        class Till:
            @self.semel.wrap(method=self.method)
            def charge(self, held: Claim, order: Order):
                return [type(self).__name__, held.key, order.actor_id]

        for till in Till(), Till():
            self.assertEqual(till.charge(Order("order-1", "alice")), ["Till", "order-1", "alice"])

    def test_a_coroutine_method_stays_one(self):
        class Till:
            @self.later.wrap(method=self.method, actor_id="alice")
            async def charge(self, claim: "AsyncClaim", idempotency_key):
                await claim.save((1, 2))
                return claim.checkpoint

        self.assertTrue(inspect.iscoroutinefunction(Till.charge))
        self.assertEqual(asyncio.run(Till().charge(idempotency_key="order-1")), [1, 2])

    def test_a_claim_of_another_type_is_the_callers(self):
        @self.semel.wrap(method=self.method)
        def pay_out(claim: Order):
            return claim.actor_id

        self.assertEqual(pay_out(Order("order-1", "alice")), "alice")

    def test_functions_give_the_key_and_args_and_the_check_gets_the_args(self):
        @self.semel.wrap(
            method=self.method,
            actor_id="alice",
            key=lambda session, order: f"order-{order}",
            args=lambda session, order: order,
            check=lambda claim, args: {"done": True, "result": args["order"]},
        )
        def ship(session, order):
            raise OSError

        self.assertRaises(OSError, ship, object(), 1)
        self.assertEqual(ship(object(), order=1), 1)

    def test_work_that_would_not_run_when_called_is_refused(self):
        async def coroutine(claim):
            pass

        def generator(claim):
            yield

        for work in coroutine, generator, None:
            self.assertRaises(ValidationFailed, self.semel.wrap(method=self.method), work)
            self.assertRaises(ValidationFailed, self.once, work)
        self.assertRaises(TypeError, self.once, lambda claim: coroutine(claim))
        self.assertIn("AsyncSemel", self.entry()["error"])


class Threads(Case):
    def test_threads_share_a_client_and_its_batches(self):
        start = threading.Barrier(64)

        def job(index):
            start.wait()
            return self.relayed.once(lambda claim: index, **{**self.name, "key": f"order-{index}"})

        with ThreadPoolExecutor(64) as pool:
            self.assertEqual(list(pool.map(job, range(64))), list(range(64)))
        self.assertLess(len(self.relay.requests), 100)

    def test_the_work_runs_in_its_callers_thread_and_context(self):
        variable = contextvars.ContextVar("variable")
        variable.set("mine")
        seen = self.once(lambda claim: [threading.get_ident(), variable.get()])
        self.assertEqual(seen, [threading.get_ident(), "mine"])

    def test_work_that_blocks_its_event_loop_keeps_its_lease(self):
        async def work(claim):
            time.sleep(4)
            return [claim.signal.aborted, self.entry()["state"]]

        outcome = asyncio.run(self.later.once(work, **self.name, lease_ms=3000))
        self.assertEqual(outcome, [False, "in_progress"])

    def test_one_async_client_serves_one_loop_after_another(self):
        for index in range(2):
            self.assertEqual(asyncio.run(self.later.once(lambda claim: index, **self.name)), 0)

    def test_stop_iteration_comes_out_as_itself(self):
        self.assertRaises(StopIteration, self.once, lambda claim: next(iter([])))

    def test_a_suspended_machine_aborts_the_signal(self):
        def work(claim):
            later = time.clock_gettime(time.CLOCK_BOOTTIME) + 3600
            clocks = {time.CLOCK_BOOTTIME: later, time.CLOCK_MONOTONIC: time.monotonic()}
            with mock.patch.object(time, "clock_gettime", clocks.get):
                return claim.signal.aborted

        self.assertIs(self.once(work), True)

    def test_the_signal_can_be_slept_on(self):
        self.assertIs(self.once(lambda claim: claim.signal.wait(0.01)), False)


class Interrupts(Case):
    def interrupt_when_held(self):
        def interrupt():
            self.relay.is_holding.wait(PATIENCE)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=interrupt).start()

    def test_in_the_work_it_counts_as_a_failure(self):
        for kind in KeyboardInterrupt, SystemExit:
            for on_lapse, state in ("retry", "lapsed"), ("hold", "outcome_unknown"):
                key = f"{kind.__name__}-{on_lapse}"
                options = {"key": key, "on_lapse": on_lapse, "lease_ms": 600_000}
                self.assertRaises(kind, self.once, mock.Mock(side_effect=kind), **options)
                self.reaches(state, key)

    def test_in_the_put_it_loses_no_result(self):
        self.relay.held = "put"
        self.interrupt_when_held()
        self.assertRaises(KeyboardInterrupt, self.relayed.once, lambda claim: "kept", **self.name)
        self.assertEqual(self.entry()["state"], "in_progress")
        self.relay.may_go_on.set()
        self.relayed.close()
        self.assertEqual(self.entry()["result"], "kept")

    def test_in_the_claim_it_leaves_no_grant_behind(self):
        self.relay.held = "claim"
        self.interrupt_when_held()
        with self.assertRaises(KeyboardInterrupt):
            self.relayed.once(self.never, **self.name, on_lapse="hold")
        self.relay.may_go_on.set()
        self.relayed.close()
        self.assertEqual([ops for _, ops in self.relay.requests][:2], [["claim"], ["release"]])
        self.reaches("absent")


class Nesting(Case):
    def test_nothing_happened_in_an_inner_job_does_not_free_the_outer(self):
        def busy(claim):
            raise semel.NothingHappened

        def outer(claim):
            self.once(busy, key="order-2", on_lapse="hold")

        self.assertRaises(semel.NothingHappened, self.once, outer, on_lapse="hold")
        self.assertEqual(self.entry("order-2")["state"], "absent")
        self.assertRaises(semel.OutcomeUnknown, self.once, self.never, on_lapse="hold")

    def test_a_coroutine_that_async_work_returns_is_awaited(self):
        async def pay():
            return "paid"

        async def work(claim):
            return pay()

        self.assertEqual(asyncio.run(self.later.once(work, **self.name)), "paid")
        self.assertEqual(self.entry()["result"], "paid")


class Cancellations(Case):
    def cancel(self, when, work, **options):
        async def main():
            task = asyncio.create_task(self.later.once(work, **{**self.name, **options}))
            await asyncio.to_thread(when.wait, PATIENCE)
            while not task.done():
                task.cancel()
                await asyncio.sleep(0)
            self.assertTrue(task.cancelled())

        asyncio.run(main())

    def test_in_the_work_it_counts_as_a_failure(self):
        async def work(claim):
            began.set()
            await asyncio.sleep(PATIENCE)

        for on_lapse, state in ("retry", "lapsed"), ("hold", "outcome_unknown"):
            began = threading.Event()
            self.cancel(began, work, key=f"order-{on_lapse}", on_lapse=on_lapse, lease_ms=600_000)
            self.reaches(state, f"order-{on_lapse}")

    def test_in_the_put_it_loses_no_result_even_when_the_loop_ends(self):
        self.relay.held = "put"
        self.cancel(self.relay.is_holding, lambda claim: "kept")
        self.relay.may_go_on.set()
        asyncio.run(self.later.aclose())
        self.assertEqual(self.entry()["result"], "kept")

    def test_a_waiter_that_is_cancelled_gives_back_what_it_is_granted(self):
        def hold(claim):
            is_waiting = mock.Mock(wait=lambda _: self.until(lambda: self.relay.requests[1:]))
            self.cancel(is_waiting, self.never, on_lapse="hold", lease_ms=600_000)
            self.until(lambda: self.relay.requests[2:])
            self.assertEqual(self.entry()["state"], "in_progress")
            raise OSError

        self.assertRaises(OSError, self.once, hold, on_lapse="retry")
        self.until(lambda: self.entry()["attempt"] == 2)
        self.reaches("absent")


class Lifetime(Case):
    def test_exit_waits_for_a_result_that_is_being_stored(self):
        self.relay.held = "put"
        text = """
            import signal, sys
            signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
            try:
                semel.once(lambda claim: "kept", **name)
            finally:
                print("left", flush=True)
        """
        child = self.script(text, self.relay.url.replace("127.0.0.1", "localhost"))
        self.relay.is_holding.wait(PATIENCE)
        child.terminate()
        self.assertEqual(child.stdout.readline(), "left\n")
        time.sleep(0.3)
        self.assertIsNone(child.poll())
        self.relay.may_go_on.set()
        self.output_of(child)
        self.assertEqual(self.entry()["result"], "kept")

    def test_a_thread_may_finish_after_the_main_one(self):
        text = """
            import threading
            began = threading.Event()
            def work(claim):
                began.set()
                threading.main_thread().join()
                return "late"
            threading.Thread(target=lambda: print(semel.once(work, **name))).start()
            began.wait()
        """
        child = self.script(text, self.relay.url.replace("127.0.0.1", "localhost"))
        self.assertEqual(self.output_of(child), ["late"])

    def test_a_forked_child_uses_the_client_and_leaves_its_parents_claim_alone(self):
        text = """
            import os, sys, warnings
            warnings.simplefilter("ignore", DeprecationWarning)
            def work(claim):
                if os.fork() == 0:
                    print(semel.once(lambda claim: "child", **{**name, "key": "order-2"}))
                    try:
                        claim.save(1)
                    except SemelError as error:
                        print(error.code)
                    sys.exit(0)
                os.wait()
                return semel.inspect(**name)["state"]
            print(semel.once(work, **name))
        """
        self.assertEqual(self.output_of(self.script(text)), ["child", "forked", "in_progress"])
        self.assertNotEqual(self.entry()["holder"], self.entry("order-2")["holder"])

    def test_closing_refuses_new_calls_and_lets_running_work_finish(self):
        def work(claim):
            self.relayed.close()
            with self.assertRaisesRegex(SemelError, "closed"):
                self.relayed.inspect(**self.name)
            return "kept"

        self.relayed.once(work, **self.name)
        self.assertEqual(self.entry()["result"], "kept")

    def test_closed_and_dropped_clients_leave_no_thread_or_socket(self):
        def counts():
            gc.collect()
            return threading.active_count(), len(os.listdir("/proc/self/fd"))

        threads, files = counts()
        for _ in range(5):
            Semel().inspect(**self.name)
            with Semel() as closed:
                closed.inspect(**self.name)
        self.until(lambda: counts()[0] <= threads and counts()[1] <= files)


class Surroundings(Case):
    def test_no_logger_sees_an_id(self):
        with self.assertLogs(level=logging.DEBUG) as logs:
            logging.debug("begun")
            self.once(lambda claim: "private")
            page = self.semel.claims(state="completed", actor_id="alice", method=self.method)
        self.assertEqual(len(page["claims"]), 1)
        for secret in *self.name.values(), "private", os.environ["SEMEL_TOKEN"]:
            self.assertNotIn(secret, "\n".join(logs.output))

    def proxied(self, url, **variables):
        environment = {"http_proxy": self.relay.url, "no_proxy": "", **variables}
        with mock.patch.dict(os.environ, environment):
            return Semel(url, timeout_ms=5000)

    def test_the_environments_proxy_is_used(self):
        with self.proxied("http://semel.invalid") as client:
            self.assertEqual(client.once(lambda claim: 1, **self.name), 1)
        self.assertEqual(self.relay.requests[0][0], "http://semel.invalid/idempotency")

    def test_loopback_and_no_proxy_go_direct(self):
        with self.proxied(None) as client:
            client.inspect(**self.name)
        # Loopback too, in a spelling that only the resolver knows.
        short = os.environ["SEMEL_URL"].replace("127.0.0.1", "127.1")
        with self.proxied(short, no_proxy="127.1") as client:
            client.inspect(**self.name)
        self.assertEqual(self.relay.requests, [])

    def test_a_bad_setting_is_named_and_not_shown(self):
        urls = ["", "semel:8787", "http://user:private@127.0.0.1", "http://127.0.0.1:private"]
        wrong = [{"url": url} for url in urls] + [{"token": "private\nx"}, {"timeout_ms": 0.5}]
        for settings in wrong:
            with self.assertRaisesRegex(ValidationFailed, f"^{next(iter(settings))}: ") as caught:
                Semel(**settings)
            self.assertNotIn("private", str(caught.exception))

    def test_https_to_a_plain_port_is_not_tried_again(self):
        with Semel(self.relay.url.replace("http:", "https:")) as client:
            with mock.patch.object(sys, "stderr"), self.assertRaises(SemelError) as caught:
                client.once(self.never, **self.name)
        self.assertEqual(caught.exception.code, "tls_failed")


if __name__ == "__main__":
    unittest.main()
