version: 1
about: A function's pod says that a WebSocket has opened, outlasts its idle time, and says that it has closed.
guards: [executor, fetcher]
needs: [pkg/executor/executortype/poolmgr/poolpodcontroller.go]
near: (?i)websocket|wsevent|ws(start|end)|eventchecker|eventrecorder|podtofsvc
steps:
  - function: {name: open, spec: {idletimeout: 1, requestsPerPod: 97}}
  - {title: a first call, call: {function: open}}
  - {title: opening a socket, call: {pod: open, path: /wsevent/start}}
  - {title: opening by POST, input: wrong, call: {pod: open, method: POST, path: /wsevent/start}}
  - {title: closing by POST, input: wrong, call: {pod: open, method: POST, path: /wsevent/end}}
  - pause: 13s
  - {title: past its idle time, look: {}}
  - {title: closing the socket, call: {pod: open, path: /wsevent/end}}
  - {title: after the socket has closed, look: {leftovers: true}}
