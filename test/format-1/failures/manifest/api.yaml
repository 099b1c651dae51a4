sources:
  chat:
    http: { url: "http://127.0.0.1:9", failIf: "!ok" }

tools:
  list_channels:
    description: Lists the channels.
    http: { source: chat, get: /channels }
    tests:
      fails as the body says:
        reply: { body: { ok: false, error: not_authed } }
        error: not_authed

  check_token:
    description: Says whether the token works.
    http: { source: chat, get: /auth, failIf: false }
    tests:
      gives the body:
        reply: { body: { ok: false } }
        expect: { ok: false }
