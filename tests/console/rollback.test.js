import { test } from "node:test";
import { dump, recover, restore } from "../support/rollback.js";
import { stage } from "./stage.js";

const enter = stage();

test("after a rollback the overview says what to do, until that is done", async (t) => {
  const { site, tab, page, token } = await enter(t, { alone: true });
  await restore(site, await dump(site));
  await tab.signIn(token);
  const notice = page.getByRole("alert").filter({ hasText: /has stopped.*semel recover/s });
  await notice.first().waitFor();
  await recover(site);
  await notice.first().waitFor({ state: "detached" });
});
