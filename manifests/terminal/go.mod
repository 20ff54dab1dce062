module smoke-terminal

go 1.21
