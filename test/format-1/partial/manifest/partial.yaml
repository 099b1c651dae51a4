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
