export const [integer, hasOrigins] = ["integer", true];

const [TEXT, LIST, NUMBER] = ["null string", "array null", "null number string"];

/** Each column's type, its JSON types, and its values. */
const COLUMNS = {
  flag: ["boolean", "boolean null", "true", "false"],
  small: ["smallint", "integer null", "-32768", "32767"],
  medium: ["integer", "integer null", "-2147483648", "2147483647"],
  big: ["bigint", "integer null string", "-9223372036854775808", "9007199254740992", "9007199254740991"],
  object_id: ["oid", "integer null", "4294967295"],
  exact: ["numeric", NUMBER, "NaN", "-Infinity", "0.12345678901234567890", "1e400", "1.50"],
  price: ["numeric(15, 2)", NUMBER, "NaN", "9999999999999.99", "-0.01"],
  wide: ["numeric(16, 0)", NUMBER, "9999999999999999"],
  rounded: ["numeric(2, -20)", NUMBER, "9.9e21"],
  single: ["real", NUMBER, "NaN", "Infinity", "3.4e38"],
  double: ["float8", NUMBER, "-Infinity", "1.7976931348623157e308", "5e-324", "-0"],
  cash: ["money", TEXT, "-92233720368547758.08"],
  words: ["text", TEXT, "", "{1,2}", "null"],
  padded: ["char(3)", TEXT, "{}"],
  letter: ['"char"', TEXT, "{"],
  bytes: ["bytea", TEXT, "", "\\x00ff"],
  bits: ["bit varying", TEXT, "", "101"],
  day: ["date", TEXT, "infinity", "4713-01-01 BC", "5874897-12-31"],
  moment: ["timestamptz", TEXT, "-infinity", "294276-12-31 23:59:59+00"],
  wall: ["timestamp", TEXT, "infinity"],
  clock: ["timetz", TEXT, "24:00:00-15:59"],
  span: ["interval", TEXT, "-178000000 years"],
  key: ["uuid", TEXT, "00000000-0000-0000-0000-000000000000"],
  address: ["inet", TEXT, "::1"],
  document: ["json", "any", "null", "12345678901234567890", '{"a":[1]}', '"a"'],
  binary_document: ["jsonb", "any", "null", "[]", "true"],
  markup: ["xml", TEXT, "<a/>"],
  spot: ["point", "null object", "(NaN,Infinity)", "(1e300,-2)"],
  ring: ["circle", "null object", "<(1,-Infinity),3>"],
  straight: ["line", TEXT, "{1,2,3}"],
  stretch: ["int4range", TEXT, "empty", "[1,)"],
  stretches: ["int4multirange", TEXT, "{[1,2)}"],
  vector: ["int2vector", TEXT, "1 2"],
  pair: ["pair", TEXT, "(1,a)"],
  mood: ["mood", TEXT, "sad", "it's {ok}"],
  count: ["positive", "integer null string", "9223372036854775807"],
  feeling: ["feeling", TEXT, "sad"],
  cost: ["cost", NUMBER, "NaN", "1.25"],
  flags: ["boolean[]", LIST, "{t,NULL}", "{{t},{f}}"],
  numbers: ["integer[]", LIST, "{}", "{1,NULL}", "{{{1},{2}}}", "[0:1]={1,2}"],
  bigs: ["bigint[]", LIST, "{9223372036854775807,1}"],
  exacts: ["numeric[]", LIST, "{NaN,1e400,1}"],
  prices: ["numeric(5, 2)[]", LIST, "{NaN,1.5}"],
  doubles: ["float8[]", LIST, "{NaN,-Infinity,1}"],
  texts: ["text[]", LIST, '{a,NULL,"NULL"}', "{{a},{b}}"],
  blobs: ["bytea[]", LIST, "{a,NULL}"],
  days: ["date[]", LIST, "{infinity}"],
  keys: ["uuid[]", LIST, "{NULL}"],
  documents: ["jsonb[]", LIST, '{1,"[1]",NULL,"null"}'],
  spots: ["point[]", LIST, '{"(NaN,1)",NULL}'],
  rings: ["circle[]", LIST, '{"<(1,2),3>"}'],
  boxes: ["box[]", LIST, "{(1,1),(0,0);NULL}"],
  moods: ["mood[]", LIST, "{sad,NULL}", "{{sad},{sad}}", "{}"],
  counts: ["positive[]", LIST, "{9223372036854775807,1}"],
  pairs: ["pair[]", LIST, '{"(1,a)"}'],
  list: ["list", LIST, "{1,NULL}"],
  lists: ["list[]", LIST, '{"{1,2}",NULL}'],
};

const entries = Object.entries(COLUMNS);
const literal = (value) => (value === undefined ? "null" : `'${value.replaceAll("'", "''")}'`);
const rowOf = (_, index) => `(${index}, ${entries.map(([, [, , ...values]]) => literal(values[index]))})`;

export const every = { id: "integer", ...Object.fromEntries(entries.map(([name, [, types]]) => [name, types])) };

export const script = `create type mood as enum ('sad', 'it''s {ok}'); create type pair as (a int, b text);
  create domain positive as bigint check (value > 0); create domain feeling as mood; create domain list as int[];
  create domain cost as numeric(5, 2); create domain present as text not null;
  create table every (id int primary key, ${entries.map(([name, [type]]) => `${name} ${type}`)});
  insert into every values ${Array.from({ length: 6 }, rowOf)};
  create table elder (name text not null); create table heir () inherits (elder);
  do $$ begin alter table heir alter name drop not null; insert into heir values (null);
    exception when others then insert into heir values ('a'); alter table elder alter name drop not null; end $$;
  create table parted (name text not null) partition by list (name); create table part partition of parted default;
  insert into parted values ('a');
  create table strict_domain (name present); insert into strict_domain values ((select name from strict_domain));
  create materialized view kept as select label from joined`;

export const queries = [
  ["select name, count(*) from parent group by rollup (name)", { name: TEXT, count: "integer null string" }],
  ["select name from parent group by grouping sets ((name), ())", { name: TEXT }],
  ["select p.name, c.label from parent p full join child c on c.parent_id = p.id", { name: TEXT, label: TEXT }],
  ["select n.name from parent, lateral (select max(name) as name from nothing_yet) n", { name: TEXT }],
  [
    "select sum(id), avg(id), array_agg(id) from nothing_yet",
    { sum: "integer null string", avg: NUMBER, array_agg: LIST },
  ],
  ["select avg(price), sum(big) from every where price <> 'NaN'", { avg: NUMBER, sum: NUMBER }],
  [
    "select name, upper(name), count(*) over () from parent",
    { name: "string", upper: TEXT, count: "integer null string" },
  ],
  ["select name from elder", { name: TEXT }],
  ["select name from parted", { name: "string" }],
  ["select name from strict_domain", { name: TEXT }],
  ["select label from kept", { label: TEXT }],
  [
    "select parent, row(1, 2), array[row(1)], null as none from parent",
    { parent: TEXT, row: TEXT, array: LIST, none: TEXT },
  ],
  ["select id, id * ? as scaled from parent", { id: "integer", scaled: NUMBER }, [null, 2, 2 ** 52, 1.5, 1e-30]],
  ["select ? as same", { same: "any" }, [1, "a", true, 1.5]],
  ["select same from (select ? as same) inner_rows", { same: "any" }, ["a", 1]],
  ["select ?::integer as whole, name || ? as longer from parent", { whole: "integer null", longer: TEXT }, [1, "2"]],
  ["select max(id) from parent where id > ?", { max: "integer null" }, [1, 0.5]],
  ["explain select 1", { "QUERY PLAN": TEXT }],
  ["show timezone", { TimeZone: TEXT }],
];
