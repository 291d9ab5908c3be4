CREATE TABLE orders AS
    SELECT id, id % 97 AS total, repeat('x', 60) AS note FROM generate_series(1, 200000) id;
ALTER TABLE orders ADD PRIMARY KEY (id);
CREATE TABLE picked AS SELECT id * 7919 % 200000 AS id FROM generate_series(1, 2000) id;
ANALYZE orders, picked;
