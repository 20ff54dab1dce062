# yaml-language-server: $schema=../scenario.schema.json
version: 1
about: Does an archive come back from the storage service as it went in, and go when it is deleted?
guards: [storageService]
needs: [storagesvc]
steps:
  - title: An archive is uploaded
    call: &upload
      component: storagesvc
      method: POST
      path: /v1/archive
      headers: {Content-Type: multipart/form-data; boundary=edge, X-File-Size: 12}
      body: "--edge\r\nContent-Disposition: form-data; name=\"uploadfile\"; filename=\"a\"\r\n\r\ntwelve bytes\r\n--edge--\r\n"
    save: {archive: id}
  - title: The same archive is uploaded again as a twin
    call: *upload
    save: {twin: id}
  - title: The archive comes back as it went in
    call: {component: storagesvc, path: /v1/archive, query: {id: "${archive}"}}
    expect: {body: twelve bytes}
  - title: A HEAD finds the archive
    call: {component: storagesvc, method: HEAD, path: /v1/archive, query: {id: "${archive}"}}
  - title: The list of archives has it
    call: {component: storagesvc, path: /v1/archive}
    expect: {json: ["${archive}"]}
  - title: The archive is deleted
    call: {component: storagesvc, method: DELETE, path: /v1/archive, query: {id: "${archive}"}}
  - title: The deleted archive cannot be downloaded
    call: {component: storagesvc, path: /v1/archive, query: {id: "${archive}"}}
    expect: {status: 404}
  - title: A HEAD no longer finds the deleted archive
    call: {component: storagesvc, method: HEAD, path: /v1/archive, query: {id: "${archive}"}}
    expect: {status: [400, 404]}
  - title: The twin outlives the deleted archive
    call: {component: storagesvc, path: /v1/archive, query: {id: "${twin}"}}
    expect: {body: twelve bytes}
  - title: The twin is deleted
    call: {component: storagesvc, method: DELETE, path: /v1/archive, query: {id: "${twin}"}}
  - title: A function is made from an archive of 2 MB of code
    function: {name: stored, package: archive, code: {repeat: fedcba9876543210, times: 131072}}
  - title: The stored code arrives whole
    call: {function: stored}
    expect: {json: {code: {repeat: fedcba9876543210, times: 131072}}}
