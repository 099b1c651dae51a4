server:
  fields: true

defaults:
  fields: [id, name]

tools:
  people:
    text: '{"data": [{"id": 1, "name": "Ada", "plan": "pro"}]}'
    fields:
      list: data
      choices: [id, name, plan]
      default: [name]
    tests:
      gives the default:
        equals: { data: [{ name: Ada }] }
      gives what is asked for:
        input: { fields: [id, plan] }
        equals: { data: [{ id: 1, plan: pro }] }
