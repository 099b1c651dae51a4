sources:
  notes:
    http: { url: "http://127.0.0.1:9/v1", openapi: notes.json }

tools:
  get_note:
    description: Gives a note.
    input: { required: [id], properties: { id: { type: integer } } }
    http:
      source: notes
      get: /notes/${input.id}
    tests:
      first: { input: { id: 1 }, reply: { body: { title: Milk } }, expect: { title: Milk } }
