-- What sqlite3 runs while it is recorded for the compiler. It is timed on tests/programs/queries.sql.
CREATE TABLE people (id INTEGER PRIMARY KEY, town INTEGER, name TEXT, height REAL);
CREATE TABLE towns (id INTEGER PRIMARY KEY, name TEXT);
WITH RECURSIVE ids(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM ids WHERE i < 120000)
INSERT INTO people
SELECT i, i * 31 % 9973, printf('%d-%s', i * 48271 % 65537, hex(i % 300)), 1.4 + i % 61 / 100.0
FROM ids;
INSERT INTO towns SELECT town, 'town ' || min(name) FROM people GROUP BY town;
CREATE INDEX by_town ON people (town, height);
CREATE INDEX by_name ON people (name);
SELECT max(mean) FROM (SELECT t.name, avg(height) AS mean FROM towns t JOIN people p ON p.town = t.id
                       GROUP BY t.name);
SELECT sum(p.height < q.height) FROM people p, people q WHERE p.town = q.town AND p.id % 3 = 0
    AND q.name > p.name;
SELECT count(DISTINCT substr(name, 1, 4)) FROM people WHERE name LIKE '%1%';
SELECT sum(id) FROM (SELECT id FROM people ORDER BY height DESC, id % 1000 LIMIT -1 OFFSET 5);
UPDATE people SET height = height + 0.01 WHERE id % 5 = 0;
DELETE FROM people WHERE town % 7 = 0;
DROP TABLE people;
DROP TABLE towns;
