// SPDX-License-Identifier: MIT
/** @file Prints the median seconds from opening a page to its first painted ranking. */
import { pathToFileURL } from "node:url";
import { launch } from "./browsers.js";

const [program, file, runs] = process.argv.slice(2);
const browser = await launch(program);
const times = [];
for (let run = 0; run < Number(runs); run++) {
  const page = await browser.newPage();
  await page.goto(pathToFileURL(file).href);
  times.push(await page.$eval(".object", () => new Promise((resolve) => {
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now() / 1000)));
  })));
  await page.close();
}
await browser.close();
console.log(times.sort((a, b) => a - b)[Math.floor(times.length / 2)]);
