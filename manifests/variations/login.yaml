version: 1
about: The router asks for a login, and gets sound, missing and forged ones.
guards: [router]
needs: [pkg/router/auth.go]
near: (?i)auth(?!ors)|jwt|featureconfig
values:
  authentication: {enabled: true, authUriPath: /given-login, jwtExpiryTime: 607, jwtIssuer: given-issuer}
shared:
  router: &router {component: router, port: 8888}
  login: &login {<<: *router, method: POST, path: /given-login}
steps:
  - function: {name: guarded, spec: {requestsPerPod: 97}}
  - {title: a call with a token, call: {function: guarded}}
  - {title: a call with no token, input: wrong, call: {<<: *router, path: "/${guarded}"}}
  - {title: another kind of login, input: wrong, call: {function: guarded, headers: {Authorization: Basic given}}}
  - {title: a token that is none, input: wrong, call: {function: guarded, headers: {Authorization: Bearer given}}}
  # Its header says HS256, it claims nothing, and its signature is made up.
  - {title: a forged token, input: wrong, call: {function: guarded, headers: {Authorization: Bearer eyJhbGciOiJIUzI1NiJ9.e30.Z2l2ZW4}}}
  - {title: a wrong password, input: wrong, call: {<<: *login, body: '{"username": "admin", "password": "given"}'}}
  - {title: an empty login, input: wrong, call: {<<: *login, body: "{}"}}
  - {title: a login that is not JSON, input: wrong, call: {<<: *login, body: "{"}}
  - {title: the router's health with no token, call: {<<: *router, path: /router-healthz}}
