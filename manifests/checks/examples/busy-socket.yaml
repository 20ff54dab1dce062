# yaml-language-server: $schema=../../scenario.schema.json
version: 1
about: Does a WebSocket that is in use stay open past the function's idle timeout?
steps:
  - {title: A function with a short idle timeout, function: {name: chat, spec: {idletimeout: 3}}}
  - title: Its socket echoes for twenty seconds
    websocket: {function: chat, send: [ping], every: 0.5s, lasting: 20s}
    expect: {matches: "^ping$"}
