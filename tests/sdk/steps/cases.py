"""What steps.test.js asks of the TypeScript client, asked of both of Python's."""
import asyncio
import threading
import time
import unittest
import uuid
from concurrent.futures import ThreadPoolExecutor

from semel import AsyncSemel, KeyReuse, NothingHappened, OutcomeUnknown, Semel, ValidationFailed

semel = Semel()
later = AsyncSemel()


def named(**more):
    return {"method": "trip", "actor_id": "shop", "key": f"trip-{uuid.uuid4().hex}", **more}


def raising(error):
    def work(claim):
        raise error

    return work


class Sync(unittest.TestCase):
    def test_a_step_outlives_the_ttl_until_its_job_ends(self):
        job, keys, hotel = named(ttl_ms=50), [], [raising(NothingHappened())]

        def trip(step):
            step("flight", lambda claim: keys.append(claim.key))
            return step("hotel", hotel[0])

        self.assertRaises(NothingHappened, semel.steps, trip, **job)
        time.sleep(0.2)
        hotel[0] = lambda claim: "booked"
        self.assertEqual(semel.steps(trip, **job), "booked")
        self.assertEqual(keys, [f"{job['key']}/flight"])
        time.sleep(0.2)
        semel.steps(trip, **job)
        self.assertEqual(len(keys), 2)

    def test_an_error_holds_its_step_and_the_args(self):
        job = named(args=1)

        def trip(step):
            step("flight", raising(TimeoutError()))

        self.assertRaises(TimeoutError, semel.steps, trip, **job)
        self.assertRaises(OutcomeUnknown, semel.steps, trip, **job)
        self.assertRaises(KeyReuse, semel.steps, trip, **{**job, "args": 2})

    def test_threads_run_steps_side_by_side(self):
        both = threading.Barrier(2, timeout=60)

        def trip(step):
            with ThreadPoolExecutor() as pool:
                return sorted(pool.map(lambda name: step(name, lambda claim: both.wait()), "ab"))

        self.assertEqual(semel.steps(trip, **named()), [0, 1])

    def test_the_clients_max_run_is_not_the_jobs(self):
        def trip(step):
            time.sleep(1.1)
            return step("hotel", lambda claim: "booked")

        self.assertEqual(Semel(max_run_ms=1000).steps(trip, **named()), "booked")

    def test_misuse(self):
        kept = []
        semel.steps(kept.append, **named())
        self.assertRaisesRegex(ValidationFailed, "had ended", kept[0], "late", id)
        for names, text in (("aa", "Two steps"), ("/", "slash")):
            with self.assertRaisesRegex(ValidationFailed, text):
                semel.steps(lambda step: [step(name, id) for name in names], **named())


class Async(unittest.IsolatedAsyncioTestCase):
    async def test_a_failure_waits_for_the_steps_beside_it(self):
        job, ran, began = named(), [], asyncio.Event()

        async def flight(claim):
            began.set()
            await asyncio.sleep(0.3)
            ran.append(claim.key)

        async def hotel(claim):
            await began.wait()
            raise TimeoutError()

        async def trip(step, check=None):
            return await asyncio.gather(step("flight", flight), step("hotel", hotel, check=check))

        async def booked(claim):
            return {"done": True, "result": claim.key}

        with self.assertRaises(TimeoutError):
            await later.steps(trip, **job)
        self.assertEqual(ran, [f"{job['key']}/flight"])
        result = await later.steps(lambda step: trip(step, booked), **job)
        self.assertEqual((result, len(ran)), ([None, f"{job['key']}/hotel"], 1))


unittest.main()
