# `parse: bytes` on a command. Every later release must run this project as it stands: add files, and edit none.
format: 1

resources:
  bytes:
    uri: made://bytes
    command:
      run: [node, -e, "process.stdout.write(Buffer.from([99, 233]))"]
      parse: bytes
      readOnly: true
