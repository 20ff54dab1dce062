FROM scratch
ARG TARGETPLATFORM
COPY $TARGETPLATFORM/fission-bundle /fission-bundle
ENTRYPOINT ["/fission-bundle"]
