# No USER: the fetcher leaves the function's code readable by itself and root alone.
FROM scratch
COPY smoke-runtime /
ENTRYPOINT ["/smoke-runtime"]
