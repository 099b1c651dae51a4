import { MYSQLD } from "../../support/mariadb.js";

export const [integer, hasOrigins] = ["integer", true];

const [TEXT, WHOLE, LONG, DECIMAL] = ["null string", "integer null", "integer null string", "null number string"];

/** Each column's type, its JSON types, and its values as SQL. */
const COLUMNS = {
  flag: ["boolean", WHOLE, "true", "-128"],
  small: ["smallint unsigned", WHOLE, "65535"],
  middle: ["mediumint", WHOLE, "-8388608"],
  whole: ["int unsigned", WHOLE, "4294967295"],
  filled: ["int(5) zerofill", WHOLE, "7"],
  big: ["bigint", LONG, "-9223372036854775808", "9007199254740991"],
  huge: ["bigint(3) unsigned", LONG, "18446744073709551615"],
  price: ["decimal(15, 2)", "null number", "9999999999999.99", "-0.01", "0"],
  filled_price: ["decimal(8, 2) zerofill", "null number", "1.5"],
  wide: ["decimal(16, 0)", DECIMAL, "9999999999999999"],
  exact: ["decimal(65, 30)", DECIMAL, "0.123456789012345678901234567890", "1.5"],
  single: ["float", "null number", "3.4e38", "1.1"],
  twice: ["double", "null number", "-1.7976931348623157e308", "5e-324"],
  one_bit: ["bit(1)", WHOLE, "1", "0"],
  byte_bits: ["bit(8)", WHOLE, "49", "255"],
  bits: ["bit(64)", LONG, "18446744073709551615", "1"],
  words: ["text", TEXT, "''", "'null'"],
  cased: ["varchar(5) collate utf8mb4_bin", TEXT, "'a'"],
  bytes: ["blob", TEXT, "''", "x'00ff'"],
  fixed: ["binary(2)", TEXT, "x'00'"],
  day: ["date", TEXT, "'0000-00-00'", "'2020-00-00'", "'9999-12-31'"],
  wall: ["datetime(6)", TEXT, "'0000-00-00 00:00:00'", "'9999-12-31 23:59:59.999999'"],
  moment: ["timestamp null", TEXT, "'0000-00-00 00:00:00'"],
  clock: ["time", TEXT, "'-838:59:59'", "0"],
  era: ["year", WHOLE, "0", "2155"],
  document: ["json", "any", "'null'", "'12345678901234567890'", `'{"a":[1]}'`, `'"a"'`],
  mood: ["enum('sad', 'it''s, ok')", TEXT, "'sad'", "2", "'not a label'"],
  face: ["enum('😀', 'a\\\\b')", TEXT, "1", "2"],
  raw: ["enum('a') character set binary", TEXT, "1"],
  moods: ["set('a', 'b')", TEXT, "''", "'a,b'"],
  spot: ["point", "any", "point(1, 2)"],
  figure: ["geometry", "any", "st_geomfromtext('polygon((0 0, 1 0, 1 1, 0 0))')"],
  ...(!MYSQLD && { uid: ["uuid", TEXT, "uuid()"], address: ["inet6", TEXT, "'::1'"] }),
};

const entries = Object.entries(COLUMNS);
const rowOf = (_, index) => `(${index}, ${entries.map(([, [, , ...values]]) => values[index] ?? "null")})`;

export const every = { id: "integer", ...Object.fromEntries(entries.map(([name, [, types]]) => [name, types])) };

export const script = `set names utf8mb4, sql_mode = '';
  create table every (id int primary key, ${entries.map(([name, [type]]) => `${name} ${type}`)});
  insert into every values ${Array.from({ length: 5 }, rowOf)};
  create view renamed as select wide as price from every;
  create view merged as select id, name from parent`;

export const queries = [
  ["select name, count(*) as n from parent group by name with rollup", { name: TEXT, n: LONG }],
  ["select mood, byte_bits from every group by mood, byte_bits with rollup", { mood: TEXT, byte_bits: WHOLE }],
  ["select sum(id) as total, avg(id) as mean from nothing_yet", { total: DECIMAL, mean: DECIMAL }],
  [
    "select avg(price) as mean, sum(big) as total, max(bits) as bits from every",
    { mean: DECIMAL, total: DECIMAL, bits: LONG },
  ],
  ["select name from merged", { name: TEXT }],
  ["select mood from every union select 'other'", { mood: TEXT }],
  ["select mood from (select concat(mood, '!') as mood from every) every", { mood: TEXT }],
  ["with every as (select wide as price, face as mood from every) select * from every", { price: DECIMAL, mood: TEXT }],
  ["select price from (select wide as price from every limit 9) every", { price: DECIMAL }],
  ["select price from (select wide as price from every) merged_rows", { price: DECIMAL }],
  ["select price from renamed", { price: DECIMAL }],
  ["select json_object('a', 1) as made, null as none", { made: "any", none: "any" }],
  ["select id, id * ? as scaled from parent", { id: "integer", scaled: "any" }, [null, 2, 2 ** 52, 1.5]],
  ["select ? as same", { same: "any" }, [1, "a", 1.5]],
  ["select id from (select ? as id) parent", { id: "any" }, [1, "a"]],
  ["select max(name) as last from parent where id > ?", { last: TEXT }, [1, 0.5]],
  // MySQL refuses a column beside an aggregate by default.
  ...(MYSQLD ? [] : [["select name, count(*) as n from nothing_yet", { name: TEXT, n: LONG }]]),
];
