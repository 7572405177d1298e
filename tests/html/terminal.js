// SPDX-License-Identifier: MIT
/** @file Holds a page against what the terminal prints. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { check, texts } from "./checks.js";

/** @param {string} text */
const squeezed = (text) => text.toLowerCase().replace(/[\s`]/g, "");

/**
 * Each line of a paragraph, each title and each cell that has a word.
 * @param {string} name
 */
function phrasesOf(name) {
  return readFileSync(`${name}.txt`, "utf8")
    // The page has a row's heading as a list of facts.
    .replace(/\n\n\d+ {2}\S+?.*: (heap|global|stack|mapping|[a-z -]+)[,;].*/g, "\n")
    // It repeats a fix that the terminal only refers to, and has buttons for more rows.
    .replace(/As (the \w+ advice )?for \d+\.|--all\s+lists\s+[\d,]+\s+more\./g, "")
    .replace(/^ {3}gain |(?<=editing):$/gm, (label) => `${label.replace(":", "")}  `)
    .split(/\n| {2,}/).filter((phrase) => /[a-z]/i.test(phrase));
}

/**
 * Checks that every note, column title and sentence of advice is on a page whose rows are open.
 * @param {string} name
 * @param {string[]} expected What the terminal has to say, lest the check be empty.
 * @param {string[]} files The texts, by name.
 */
export function checkAgainstTerminal(name, expected, files = [name]) {
  const rows = Array.from({ length: 24 }, (_, i) => i).join(".");
  check(`${name}#open=${rows}`, "has all that the terminal says", async (page) => {
    await page.$$eval("#causes button.more", (buttons) => buttons.forEach((more) => more.click()));
    const shown = squeezed((await texts(page, "main, footer")).join(""));
    const phrases = files.flatMap(phrasesOf), printed = squeezed(phrases.join(""));
    assert.deepEqual(expected.filter((phrase) => !printed.includes(squeezed(phrase))), []);
    assert.deepEqual(phrases.filter((phrase) => !shown.includes(squeezed(phrase))), []);
  });
}
