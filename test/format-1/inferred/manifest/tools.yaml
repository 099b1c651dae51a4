tools:
  greet:
    input: { required: [name], properties: { name: { type: string } } }
    steps:
      greeting: { text: "Hello ${input.name}" }
    output: infer
    tests:
      gives its steps: { input: { name: Ada }, equals: { greeting: Hello Ada } }
