// SPDX-License-Identifier: MIT
/** @file The page of many.c. */
import assert from "node:assert/strict";
import {
  assertHas, check, click, columnOf, count, grouped, press, rowOf, search,
} from "./checks.js";

check("many", "stays small, and finds the last", async (page, report) => {
  assert.ok(report.rows.length > 10000);
  assert.ok(await count(page, "*") < 2000);
  await click(page, "#ranking .more");
  assert.deepEqual((await columnOf(page, "name")).slice(0, 20),
    report.rows.slice(0, 20).map(({ name }) => name));
  await click(page, "thead [data-column=name] button");
  await search(page, "v9999");
  assert.deepEqual(await columnOf(page, "name"), ["v9999"]);
  assert.deepEqual(await columnOf(page, "value"), [grouped(rowOf(report, "v9999").value)]);
  await press(page, "Enter");
  await assertHas(page, ".detail .curves .fits", "Fits from");
  const [{ name }] = report.rows.slice(-1);
  await search(page, name);
  assert.ok((await columnOf(page, "name")).includes(name));
});
