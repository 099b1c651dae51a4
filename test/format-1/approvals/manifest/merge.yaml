sources:
  forge: { http: { url: "https://forge.example" } }

tools:
  merge:
    confirm: { ask: Look at the pull request?, unless: [bot] }
    steps:
      pr: { http: { source: forge, get: /pulls/1 } }
      merge:
        confirm: { ask: "Merge ${steps.pr.title}?", unless: [bot] }
        http: { source: forge, put: /pulls/1/merge, body: { sha: "${steps.pr.sha}" } }
    select: merge
    tests:
      merges what the person saw:
        confirm: true
        replies: { forge: [{ body: { title: Fix, sha: a1 } }, { body: { merged: true } }] }
        sent: { body: { sha: a1 } }
      stops at a no:
        confirm: true
        answers: { merge/toolsheet-confirm: decline }
        replies: { forge: { body: { title: Fix, sha: a1 } } }
        error: The person declined "Merge Fix?"
      lets a bot through:
        user: { sub: ci, scope: bot }
        replies: { forge: [{ body: { title: Fix, sha: a1 } }, { body: { merged: true } }] }
        expect: { merged: true }
