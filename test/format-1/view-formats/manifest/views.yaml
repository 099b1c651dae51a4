# The keys of format 1 for a view's formats and layout. Every later release must run it as it stands: add files, and
# edit none.
format: 1

tools:
  ledger:
    text: '[{ "id": 1, "2026": 2, "2025": 1, "share": 0.5, "day": "2026-03-01", "at": null, "note": "" }]'
    view:
      table: true
      columns:
        id: text
        "2026": { label: This year, format: money, currency: EUR }
        "2025": number
        share: { format: percent, places: 1 }
        day: date
        at: datetime
        note:
      sort: { by: "2026", order: desc }
      pageSize: 25
      totals: ["2026", "2025"]
  sorted:
    text: '[{ "id": 1 }]'
    view: { table: true, sort: id }
  stacked:
    text: '[{ "month": "2026-03", "total": 2, "cost": 1 }]'
    view:
      chart: bar
      x: { month: date }
      y: { total: { format: money, places: 0 }, cost: money }
      stack: true
      titles: { x: Month, y: Euros }
  priced:
    text: '[{ "price": 2, "total": 1 }]'
    view:
      chart: scatter
      x: { price: { label: Price, format: money, currency: USD, places: 0 } }
      y: { total: { label: Total, format: money, currency: EUR } }
