# yaml-language-server: $schema=../scenario.schema.json
version: 1
about: Does an archive come back from the storage service as it went in, and go when it is deleted?
guards: [storageService]
needs: [storagesvc]
steps:
  - call: &upload
      component: storagesvc
      method: POST
      path: /v1/archive
      headers: {Content-Type: multipart/form-data; boundary=edge, X-File-Size: 12}
      body: "--edge\r\nContent-Disposition: form-data; name=\"uploadfile\"; filename=\"a\"\r\n\r\ntwelve bytes\r\n--edge--\r\n"
    save: {archive: id}
  - call: *upload
    save: {twin: id}
  - call: {component: storagesvc, path: /v1/archive, query: {id: "${archive}"}}
    expect: {body: twelve bytes}
  - call: {component: storagesvc, method: HEAD, path: /v1/archive, query: {id: "${archive}"}}
  - call: {component: storagesvc, path: /v1/archive}
    expect: {json: ["${archive}"]}
  - call: {component: storagesvc, method: DELETE, path: /v1/archive, query: {id: "${archive}"}}
  - call: {component: storagesvc, path: /v1/archive, query: {id: "${archive}"}}
    expect: {status: 404}
  - call: {component: storagesvc, method: HEAD, path: /v1/archive, query: {id: "${archive}"}}
    expect: {status: [400, 404]}
  - call: {component: storagesvc, path: /v1/archive, query: {id: "${twin}"}}
    expect: {body: twelve bytes}
  - call: {component: storagesvc, method: DELETE, path: /v1/archive, query: {id: "${twin}"}}
  - function: {name: stored, package: archive, code: {repeat: fedcba9876543210, times: 131072}}
  - call: {function: stored}
    expect: {json: {code: {repeat: fedcba9876543210, times: 131072}}}
