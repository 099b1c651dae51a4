tools:
  greet: { call: { tool: word } }
  word: { text: hello }
