tools:
  list_issues:
    description: Lists issues.
    input:
      properties:
        Day: { type: string }
        query_Day: { type: string }
        query_Day_2: { type: string }
    http:
      source: forge
      get: /issues
      query:
        Day: ${input.Day}
        Day<: ${input.query_Day}
        Day>: ${input.query_Day_2}

  create_issue:
    description: Opens an issue.
    input:
      properties:
        body:
          type: object
          required: [title]
          properties:
            title: { type: string }
    http:
      source: forge
      post: /issues
      body: ${input.body}

  edit_issue:
    description: Changes an issue.
    input:
      required: [number, body]
      properties:
        number:
          type: [integer, string]
          format: int64
          pattern: ^-?[1-9][0-9]{15,18}$
        body: { type: object }
    http:
      source: forge
      patch: /issues/${input.number}
      headers: { Content-Type: application/json-patch+json }
      body: ${input.body}
