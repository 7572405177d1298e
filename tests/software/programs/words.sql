-- SPDX-License-Identifier: MIT
CREATE TABLE word (id INTEGER PRIMARY KEY, text TEXT);
WITH RECURSIVE series(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM series WHERE n < 40000)
INSERT INTO word SELECT n, printf('%040d', n * 48271 % 30011) FROM series;
CREATE INDEX by_text ON word (text);
SELECT count(DISTINCT text), max(text) FROM word;
