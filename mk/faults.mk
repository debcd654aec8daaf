FAULTS ?= 500
LOCKS ?= 100000

FAULTS_TEST = go test ./test/faults -count=1 -timeout=0 -v

.PHONY: test-faults faults failover scale stress

# make test runs these last and alone. They require leases to be renewed in time, which takes a free core.
test-faults: ## Run the directed fault tests and a short random run, with the race detector
	go test -race $(GO_TEST_FLAGS) ./test/faults

faults: ## Check the guarantees under FAULTS=500 real faults; SEED=n repeats a plan
	$(FAULTS_TEST) -run='^TestRandomFaults$$' -faults=$(FAULTS) -seed=$(or $(SEED),0)

failover: ## Measure how long each kind of failure takes to notice and to recover from
	$(FAULTS_TEST) -run='^TestFailoverTimes$$' -failover

scale: ## Hold LOCKS=100000 locks on one broker, and kill it; STREAM_BOUND=1 drops the heartbeats
	$(FAULTS_TEST) -run='^TestScale$$' -locks=$(LOCKS) $(if $(STREAM_BOUND),-stream-bound)

stress: ## Flood a broker in every way, beside a bystander; FLOODS=pattern picks some, and SIZE=n one size
	go test ./test/stress -count=1 -timeout=0 -v -full -run='$(FLOODS)' -size=$(or $(SIZE),0)
