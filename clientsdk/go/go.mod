module github.com/lockbroker/lockbroker/clientsdk/go

go 1.24

// Users get the version that is required below, which `make pin-api` moves on.
replace github.com/lockbroker/lockbroker/proto => ../../proto

require (
	github.com/lockbroker/lockbroker/proto v0.0.0-20270102132849-c086184f5ef4
	golang.org/x/sys v0.25.0
	google.golang.org/genproto/googleapis/rpc v0.0.0-20240903143218-8af14fe29dc1
	google.golang.org/grpc v1.68.1
	google.golang.org/protobuf v1.36.6
)

require (
	golang.org/x/net v0.29.0 // indirect
	golang.org/x/text v0.18.0 // indirect
)
