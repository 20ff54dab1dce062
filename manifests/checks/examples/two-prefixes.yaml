# yaml-language-server: $schema=../../scenario.schema.json
version: 1
about: Does the CLI make a second route that has a prefix and no URL?
needs: [cmd/fission-cli]
steps:
  - {title: A first prefix, fission: [route, create, --name, one, --function, one, --prefix, /smoke-one]}
  - title: A second prefix
    fission: [route, create, --name, two, --function, two, --prefix, /smoke-two]
    expect: {lacks: already exists}
