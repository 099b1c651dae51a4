tools:
  word: { text: welcome }
