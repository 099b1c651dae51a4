env:
  KEY: { secret: true, optional: true }

auth:
  keys: { ci: { key: "${env.KEY}" } }

sources:
  forge:
    http:
      url: https://forge.example
      headers:
        Authorization: token ${request.headers.x-forge-token}
        X-On-Behalf-Of: ["${user.email}", ""]
  wiki:
    mcp:
      url: https://wiki.example/mcp
      headers: { X-Api-Key: ["${request.headers.x-wiki-key}", guest] }

tools:
  me:
    http: { source: forge, get: /user }
    tests:
      needs no header for a canned reply:
        reply: { body: { login: ada } }
        expect: { login: ada }
      refuses a value that could not be kept secret:
        headers: { x-forge-token: short }
        error: Send your whole credential
