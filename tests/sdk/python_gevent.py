"""The Python client under gevent's monkey patch. python.test.js runs it against a replica."""
import unittest

from python_stage import Case

PATCH = "from gevent import monkey\nmonkey.patch_all()\n"


class Patched(Case):
    def prints(self, text, *expected):
        url = self.relay.url.replace("127.0.0.1", "localhost")
        self.assertEqual(self.output_of(self.script(text, url, PATCH)), list(expected))

    def test_work_that_blocks_keeps_its_lease(self):
        text = """
            def work(claim):
                monkey.get_original("time", "sleep")(3)
                return claim.signal.aborted
            print(semel.once(work, **name, lease_ms=2000))
        """
        self.prints(text, "False")

    def test_a_second_client_and_the_programs_own_loop_work(self):
        text = """
            import asyncio
            print(semel.once(lambda claim: "first", **name))
            with Semel() as second:
                print(second.once(lambda claim: "second", **name))
            print(asyncio.run(AsyncSemel().once(lambda claim: "third", **name)))
            print(semel.inspect(**name)["state"])
        """
        self.prints(text, "first", "first", "first", "completed")

    def test_a_greenlet_that_waits_lets_the_others_run(self):
        text = """
            import gevent
            runs = []
            def work(claim):
                runs.append(claim.key)
                claim.save(1)
                return claim.signal.wait(0.2)
            names = [{**name, "key": f"order-{index % 20}"} for index in range(60)]
            jobs = [gevent.spawn(semel.once, work, **each) for each in names]
            print(len(runs) if [job.get() for job in jobs] == [False] * 60 else "wrong")
        """
        self.prints(text, "20")

    def test_a_greenlet_that_times_out_has_failed(self):
        text = """
            import gevent
            def work(claim):
                with gevent.Timeout(0.01):
                    gevent.sleep(30)
            try:
                semel.once(work, **name)
            except gevent.Timeout:
                semel.close()
                print(Semel().inspect(**name)["cause"])
        """
        self.prints(text, "failed")

    def test_the_patch_may_come_after_the_first_call_and_before_a_fork(self):
        text = """
            import os, warnings
            warnings.simplefilter("ignore")
            semel.once(lambda claim: "first", **name)
            from gevent import monkey
            monkey.patch_all()
            print(semel.once(lambda claim: "second", **name), flush=True)
            if os.fork() == 0:
                print(semel.once(lambda claim: "third", **name))
            else:
                os.wait()
        """
        self.assertEqual(self.output_of(self.script(text)), ["first", "first"])


if __name__ == "__main__":
    unittest.main()
