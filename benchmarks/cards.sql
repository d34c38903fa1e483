-- Generated sample data: :rows IoT cards in 2,000 shops.
-- It has gaps in the ids, nulls and a few awkward texts.
SELECT setseed(0.5);

CREATE TABLE shop AS
SELECT n AS id, format(
    '%s物联网%s号店',
    (ARRAY['深圳华联', '杭州云翼', '成都智联', '北京鑫源', '上海A&B'])[n % 5 + 1],
    n
) AS name
FROM generate_series(1, 2000) AS n;

CREATE TABLE carrier AS
SELECT n AS id,
    (ARRAY['中国移动广东', '中国联通江苏', '中国电信浙江', '中国广电四川'])[n % 4 + 1] AS name
FROM generate_series(1, 20) AS n;

CREATE TABLE card AS
SELECT
    (n * 11 / 10)::bigint AS id,
    '8986' || to_char(random() * 99999999, 'FM00000000') || to_char(n, 'FM00000000') AS iccid,
    CASE WHEN n % 33 <> 0
        THEN '144' || to_char(random() * 9999999999, 'FM0000000000') END AS msisdn,
    CASE WHEN n % 20 <> 0 THEN ceil(random() * 2000)::int END AS shop_id,
    ceil(random() * 20)::int AS carrier_id,
    CASE
        WHEN n % 9973 = 0 THEN '=1+1'
        WHEN n % 9967 = 0 THEN E'车载, "GPS" <A&B>\n第二行'
        WHEN n % 10 <> 0 THEN
            (ARRAY['车载定位器', '智能水表', '共享充电宝', '安防摄像头'])[n % 4 + 1]
            || '-' || (random() * 99999)::int
    END AS device,
    (ARRAY['月享100MB', '季度1GB', '年度10GB', '畅联30GB', '年度100GB'])[ceil(random() * 5)]
        || '流量套餐' AS package,
    ceil(random() * 4)::smallint AS status,
    ceil(random() * 3)::smallint AS net,
    CASE WHEN n % 12 <> 0 THEN to_timestamp(1672531200 + random() * 86400000) END AS activated_at,
    (random() * 100000 - 2000)::bigint AS balance_cents,
    CASE WHEN n % 50 <> 0 THEN random() * 102400 END::numeric(12, 2) AS used_mb,
    (ARRAY[100, 1024, 10240, 30720, 102400])[ceil(random() * 5)]::numeric(12, 2) AS total_mb
FROM generate_series(1, :rows) AS n;

ALTER TABLE shop ADD PRIMARY KEY (id);
ALTER TABLE carrier ADD PRIMARY KEY (id);
ALTER TABLE card ADD PRIMARY KEY (id);
VACUUM (FREEZE, ANALYZE);
CHECKPOINT;
