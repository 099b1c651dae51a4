env:
  FORGE_URL:
    default: https://forge.example.com

sources:
  forge:
    http:
      url: ${env.FORGE_URL}
