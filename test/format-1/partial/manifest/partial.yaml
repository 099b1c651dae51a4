sources:
  db: { sql: { url: "sqlite:data.db" } }
  api: { http: { url: "https://api.example.com" } }

tools:
  rows:
    description: Count the first rows.
    sql: { source: db, query: select 1 union all select 2, maxRows: 1, partial: true }
    select: length(rows)
  items:
    description: Count the first items.
    http: { source: api, get: /items, pages: { next: link, max: 1 }, partial: true }
    select: length(items)
  called:
    description: Count the first rows through another tool.
    call: { tool: rows, partial: true }
  recorded:
    description: Give some bytes and some rows.
    steps:
      logo: { http: { source: api, get: /logo } }
      rows: { sql: { source: db, query: select 1 as a } }
    tests:
      has both:
        live: false
        reply: { base64: AAE= }
        replies: { db: { rows: [{ a: 1 }], truncated: true } }
        expect: { logo: AAE=, rows: { truncated: true } }
