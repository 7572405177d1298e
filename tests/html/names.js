// SPDX-License-Identifier: MIT
/** @file A program whose symbol, path, argument and source line are markup. */
import assert from "node:assert/strict";
import { assertHas, check, count, fitsAPhone, search, texts } from "./checks.js";

const SYMBOL = "<script>\\xff</script><!--";
const MARKUP_END = "</script><!--\"&amp;\\x1b[31m\\xff@DATA@";

for (const command of ["sim", "compare"]) {
  check(`markup-${command}#open=0`, "keeps them text", async (page) => {
    assert.equal(await count(page, "script"), 2);
    assert.equal(await count(page, "img"), 0);
    assert.match(await page.title(), /^\.\/program .*<\/script><script>/);
    await assertHas(page, "h1", "</script><script>document.title=");
    await assertHas(page, ".object .name", SYMBOL);
    await assertHas(page, ".source .place", "<img src=x onerror=alert(1)>'\\xfe.c:3");
    await assertHas(page, ".source code", MARKUP_END);
    await assertHas(page, "#timeline", SYMBOL);
    await assertHas(page, "#evictions, #methods", SYMBOL);
    await search(page, "</script><!--");
    assert.equal(await count(page, ".object"), 1);
    await fitsAPhone(page);
  });
}

check("markup-compare", "keeps them text in the steps", async (page) => {
  // The first pass may have seen only the dynamic loader.
  const last = (await texts(page, "#steps option")).at(-1);
  if (last) await page.select("#steps select", last);
  await assertHas(page, "#steps", SYMBOL);
});
