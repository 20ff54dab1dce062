# yaml-language-server: $schema=../../scenario.schema.json
version: 1
about: Is a pod that ran out of memory released in the end?
steps:
  - {title: A function with a short idle timeout, function: {name: greedy, spec: {idletimeout: 5}}}
  - {title: It answers, call: {function: greedy}}
  - {title: A call takes more memory than the pod may have, call: {function: greedy, query: eat=200, hang_up: 2s}}
  - {title: It answers again, call: {function: greedy}, within: 60s}
  - {title: Every pod of it is released, pods: {function: greedy, reaped: true}, expect: {count: 0}, within: 20s}
