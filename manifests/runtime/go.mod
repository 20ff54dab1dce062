module smoke-runtime

go 1.21
