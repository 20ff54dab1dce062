module example.com/fission-sample

go 1.21
