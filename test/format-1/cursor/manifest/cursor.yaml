server:
  cursor: true

defaults:
  cursor: false

sources:
  db: { sql: { url: "sqlite:data.db" } }

tools:
  numbers:
    description: List some numbers.
    sql: { source: db, query: select n from numbers order by n, maxRows: 2 }
    cursor: true
    tests:
      starts:
        replies: { db: { rows: [{ n: 1 }, { n: 2 }, { n: 3 }] } }
        expect: { rows: [{ n: 1 }, { n: 2 }], truncated: true }
      goes on from a cursor of this release:
        input: { cursor: cAbrQhY2P_H24kBie5ZPM5jeRlYiu }
        replies: { db: { rows: [{ n: 1 }, { n: 2 }, { n: 3 }] } }
        equals: { rows: [{ n: 3 }], truncated: false }
