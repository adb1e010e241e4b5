-- A few seconds of work for sqlite3: inserts, an index, a join and a sort.
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, note TEXT, amount REAL);
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 200000)
INSERT INTO orders
SELECT n, n * 7919 % 50021, printf('order %x', n * 2654435761 % 1000003), n % 997 / 10.0
FROM numbers;
CREATE INDEX by_customer ON orders (customer);
SELECT count(*) FROM orders a JOIN orders b USING (customer) WHERE a.amount > b.amount;
SELECT count(*) FROM (SELECT note, sum(amount) FROM orders GROUP BY note ORDER BY 2);
DROP TABLE orders;
