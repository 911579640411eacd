-- The one remembered retention becomes a claim, which holds for the records that are already here.
INSERT INTO state
SELECT 'setting', 'ageing', json_object('claims', json_array(json_object('retention', period, 'until_age', period)))
FROM (SELECT coalesce(
  (SELECT json_extract(json, '$.secs') FROM state WHERE topic = 'setting' AND name = 'retention'), 90 * 86400
) * 1000 AS period)
WHERE EXISTS (SELECT 1 FROM record);

DELETE FROM state WHERE topic = 'setting' AND name = 'retention';
