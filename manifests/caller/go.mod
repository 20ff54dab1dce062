module smoke-caller

go 1.21
