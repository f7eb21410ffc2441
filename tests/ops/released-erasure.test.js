// An erasure reaches the claims that 0.1.0 stored, though they name no account.
import assert from "node:assert/strict";
import { expectData, expectError, FIRST, overRest } from "../support/claims.js";
import { testAcrossUpgrade } from "../support/release.js";

await testAcrossUpgrade("0.1.0", {
  async "its claims answer erased, unless they are kept or another actor's"({ old, upgrade }) {
    const [before, other] = [overRest(old()), overRest(old("other"))];
    for (const op of [before, other]) await expectData(op("put", "done", { result: 1 }), 201);
    await expectData(before("claim", "running", { ...FIRST, onLapse: "hold" }), 201);
    const { current } = await upgrade();
    const op = overRest(current());
    assert.equal((await current()("DELETE", "/account?claims=false")).status, 200);
    assert.equal((await current()("DELETE", "/account?dryRun=true")).status, 200);
    await expectData(op("get", "done"), 200, { result: 1 });

    assert.equal((await current()("DELETE", "/account")).status, 200);
    for (const key of ["done", "running"])
      for (const name of ["get", "claim", "inspect", "invalidate"])
        await expectError(op(name, key), 410, "erased");
    await expectData(overRest(current("other"))("get", "done"), 200, { result: 1 });
    await expectData(op("put", "new", { result: 3 }), 201);
    await expectData(op("get", "new"), 200, { result: 3 });
  },
});
