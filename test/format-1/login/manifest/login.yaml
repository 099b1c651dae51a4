# The keys for sources that act as the person. Every later release must run this project as it stands.
format: 1

env:
  CLIENT_SECRET: { secret: true, optional: true }

sources:
  tracker:
    http:
      url: https://tracker.invalid
      oauth:
        grant: authorization-code
        issuer: https://login.invalid
        authorizationUrl: https://login.invalid/authorize
        refreshUrl: https://login.invalid/refresh
        revocationUrl: https://login.invalid/revoke
        redirectUri: http://127.0.0.1:8400/callback
        clientId: desk
        clientSecret: ${env.CLIENT_SECRET}
        scope: issues
        parameters: { access_type: offline }
  wiki:
    mcp:
      url: https://wiki.invalid/mcp
      oauth:
        grant: device
        deviceAuthorizationUrl: https://login.invalid/device
        tokenUrl: https://login.invalid/token
        clientId: desk

tools:
  my_issues:
    description: Lists the person's issues.
    http: { source: tracker, get: /issues }
    tests:
      canned: { reply: { body: { count: 2 } }, expect: { count: 2 } }
      has no login: { error: toolsheet login tracker }
  my_pages:
    description: Lists the person's pages.
    mcp: { source: wiki }
    tests:
      canned: { replies: { wiki: { body: { count: 3 } } }, expect: { count: 3 } }
