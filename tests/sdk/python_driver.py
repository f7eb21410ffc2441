"""Drives Semel, or with the argument `async` AsyncSemel, as driver.js describes."""
import asyncio
import datetime
import json
import logging
import re
import sys
import threading
import time
import traceback

from semel import AsyncSemel, NothingHappened, OutcomeUnknown, ResultNotStored, Semel

IS_ASYNC = sys.argv[1:] == ["async"]
clients = {}
gates = {}
latest_jobs = {}
writing = threading.Lock()


def snake_case(options):
    return {re.sub("[A-Z]", r"_\g<0>", name).lower(): value for name, value in options.items()}


def tell(told):
    name = {"method": told.method, "actorId": told.actor_id, "key": told.key}
    facts = {each: getattr(told, each) for each in ("attempt", "finding", "code")}
    job = latest_jobs[told.method]
    job.say("told", what=told.event, name=name, elapsedMs=told.elapsed_ms, **facts)
    raise RuntimeError("The hook is broken.")


logging.getLogger("semel").addFilter(lambda record: "on_event" not in record.msg)


def client_for(settings):
    name = json.dumps(settings)
    if "onEvent" in settings:
        settings = {**settings, "onEvent": tell}
    if name not in clients:
        clients.setdefault(name, (AsyncSemel if IS_ASYNC else Semel)(**snake_case(settings)))
    return clients[name]


def gate(name):
    return gates.setdefault(name, asyncio.Event() if IS_ASYNC else threading.Event())


def make(kind):
    made = {}
    values = {"date": datetime.datetime.now(), "nan": float("nan"), "cycle": made, "opaque": ...}
    made["value"] = values[kind]
    return made


def facts_of(error):
    return {"message": str(error), "details": error.details}


async def finished(value):
    """With Semel the call has blocked, and is over."""
    return await value if IS_ASYNC else value


def block_on(coroutine):
    """So that one coroutine serves both clients. With Semel it never suspends."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value
    raise AssertionError("it suspended")


class Job:
    def __init__(self, settings, job):
        self.settings, self.job = settings, job
        self.made = self.thrown = None

    def say(self, event, **facts):
        line = json.dumps({"id": self.job["id"], "event": event, "at": time.time() * 1000, **facts})
        with writing:
            print(line, flush=True)

    async def follow(self, event, steps, claim):
        self.say(event, fence=claim.fence, attempt=claim.attempt, checkpoint=claim.checkpoint)
        for step in steps or []:
            if "return" in step:
                return step["return"]
            if "make" in step:
                self.made = make(step["make"])
                return self.made
            if "throw" in step:
                kinds = {"Error": RuntimeError, "NothingHappened": NothingHappened}
                self.thrown = kinds[step["throw"]](step.get("message", "It failed."))
                raise self.thrown
            await self.wait_for(step, claim)

    async def wait_for(self, step, claim):
        if "sleep" in step:
            await finished((asyncio if IS_ASYNC else time).sleep(step["sleep"] / 1000))
        if "gate" in step:
            await finished(gate(step["gate"]).wait())
        if "save" in step:
            await finished(claim.save(step["save"]))
            self.say("saved")
        if "aborted" in step:
            await finished(claim.signal.wait())
            self.say("aborted")

    def work(self, claim):
        following = self.follow("work", self.job.get("work"), claim)
        return following if IS_ASYNC else block_on(following)

    def check(self, claim):
        checks = self.job["checks"]
        following = self.follow("check", checks.pop(0) if checks[1:] else checks[0], claim)
        return following if IS_ASYNC else block_on(following)

    def perform(self):
        job, semel = self.job, client_for(self.settings)
        options = snake_case(job["options"])
        latest_jobs[options.get("method")] = self
        if job.get("checks"):
            options["check"] = self.check
        if job["call"] == "once":
            return semel.once(self.work, **options)
        if job["call"] != "wrap":
            return getattr(semel, job["call"])(**options)
        if "keyFrom" in job:
            options["key"] = lambda args: args[job["keyFrom"]]
        if "actorFrom" in job:
            options["actor_id"] = lambda args: args[job["actorFrom"]]
        if "traceFrom" in job:
            options["traceparent"] = lambda args: args[job["traceFrom"]]
        return semel.wrap(**options)(lambda args, claim: self.work(claim))(job["args"])

    async def report(self):
        try:
            value = await finished(self.perform())
        except Exception as error:
            self.say(
                "error",
                name=type(error).__name__,
                code=getattr(error, "code", None),
                text="".join(traceback.format_exception(error)) + repr(error),
                own=error is self.thrown,
                **({"result": error.result} if isinstance(error, ResultNotStored) else {}),
                **(facts_of(error) if isinstance(error, OutcomeUnknown) else {}),
            )
        else:
            is_same = self.made is not None and value is self.made
            self.say("result", **({"same": True} if is_same else {"value": value}))


def jobs_in(line):
    message = json.loads(line)
    if "open" in message:
        gate(message["open"]).set()
    return [Job(message["client"], job) for job in message.get("jobs", [])]


def run_threads():
    def run(job, start):
        start.wait()
        block_on(job.report())

    for line in sys.stdin:
        start = threading.Event()
        for job in jobs_in(line):
            threading.Thread(target=run, args=(job, start)).start()
        start.set()


async def run_tasks():
    tasks = []
    while line := await asyncio.to_thread(sys.stdin.readline):
        tasks += [asyncio.create_task(job.report()) for job in jobs_in(line)]
    await asyncio.gather(*tasks)


if IS_ASYNC:
    asyncio.run(run_tasks())
else:
    run_threads()
