server: { name: journal }
env: { API: {}, DB: {} }
sources:
  db: { sql: { url: "${env.DB}" } }
  api: { http: { url: "${env.API}" } }
tools:
  book: { handler: handlers/book.js }
  full: { handler: "handlers/book.js#full" }
  add: { sql: { source: db, write: true, query: "insert into t values ('nested')" }, select: changes }
  sure: { text: sure, confirm: Sure? }
  stepped:
    steps:
      count: { sql: { source: db, query: select count(*) as n from t, one: true } }
      add: { sql: { source: db, write: true, query: "insert into t values ('step')" } }
      sure: { call: { tool: sure } }
    select: "[count.n, add.changes, sure]"
