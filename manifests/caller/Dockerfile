FROM scratch
COPY smoke-caller /
ENTRYPOINT ["/smoke-caller"]
