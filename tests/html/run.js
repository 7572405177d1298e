// SPDX-License-Identifier: MIT
/**
 * @file Runs suites on the pages that test_page.py has written to the current folder.
 * Usage: node run.js BROWSER SUITE...
 */
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { launch } from "./browsers.js";
import { checks, reportOf } from "./checks.js";

const [program, ...suites] = process.argv.slice(2);
for (const suite of suites) await import(`./${suite}.js`);
assert.ok(checks.length);

const browser = await launch(program);
try {
  const page = await browser.newPage();
  // test_page.py has a limit for the whole run.
  page.setDefaultTimeout(0);
  /** @type {string[]} */
  const events = [];
  page.on("console", (message) => events.push(message.text()));
  page.on("pageerror", (error) => events.push(String(error)));
  page.on("request", (request) => {
    if (!/^(data:|file:.*\.html\?)/.test(request.url())) events.push(request.url());
  });
  for (const [number, { address, title, run }] of checks.entries()) {
    const [name, choices = ""] = address.split("#");
    try {
      if (page.viewport()?.width !== 1280) await page.setViewport({ width: 1280, height: 900 });
      // The query makes the browser load a page afresh that it already shows.
      await page.goto(`${pathToFileURL(`${name}.html`).href}?${number}#${choices}`);
      await run(page, reportOf(name));
      assert.deepEqual(events, []);
    } catch (error) {
      console.log(`FAILED: ${address} ${title}`, error, events);
      process.exitCode = 1;
    }
    events.length = 0;
  }
} finally {
  await browser.close();
}
