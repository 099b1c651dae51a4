include:
  - ./words
  - { from: ./shared, only: [greet] }
tools:
  welcome:
    steps:
      word: { call: { tool: word } }
      greeting: { call: { tool: greet } }
    tests:
      both: { equals: { word: welcome, greeting: hello } }
