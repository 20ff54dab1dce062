version: 1
about: The storage service gets requests that are incomplete, or that name what it does not hold.
guards: [storageService]
needs: [storagesvc]
counts: archives
shared:
  archive: &archive {component: storagesvc, path: /v1/archive}
  form: &form {Content-Type: multipart/form-data; boundary=edge}
  file: &file "--edge\r\nContent-Disposition: form-data; name=\"uploadfile\"; filename=\"a\"\r\n\r\nseven b\r\n--edge--\r\n"
steps:
  - {title: an upload with no size, input: wrong, call: {<<: *archive, method: POST, headers: *form, body: *file}}
  - {title: an upload whose size is no number, input: wrong, call: {<<: *archive, method: POST, headers: {<<: *form, X-File-Size: many}, body: *file}}
  - {title: an upload with no file, input: wrong, call: {<<: *archive, method: POST, headers: {<<: *form, X-File-Size: "7"}, body: "--edge--\r\n"}}
  - {title: an upload that is no form, input: wrong, call: {<<: *archive, method: POST, body: plain}}
  - {title: a download of what is not there, input: wrong, call: {<<: *archive, query: id=nothing}}
  - {title: a download from outside its folder, input: odd, call: {<<: *archive, method: HEAD, query: id=/etc/hostname}}
  - {title: a download by a relative path, input: odd, call: {<<: *archive, method: HEAD, query: id=../../etc/hostname}}
  - {title: a look with no id, input: wrong, call: {<<: *archive, method: HEAD}}
  - {title: a deletion with no id, input: wrong, call: {<<: *archive, method: DELETE}}
  - {title: a deletion of what is not there, input: odd, call: {<<: *archive, method: DELETE, query: id=nothing}}
  - {title: its health, call: {component: storagesvc, path: /healthz}}
  - function: {name: stored, package: archive, code: given-code, spec: {requestsPerPod: 97}}
  - {title: a stored archive after all that, call: {function: stored, query: files}}
