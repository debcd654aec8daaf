SEEDS ?= 100000
FIRST ?= 1

.PHONY: sim planted test-planted

sim: ## Simulate SEEDS seeds from FIRST on, or trace one with SEED=
	GOGC=400 go test ./test/sim -count=1 -timeout=0 -v -run '^TestSeeds$$' \
		$(if $(SEED),-seed=$(SEED),-seeds=$(SEEDS) -first=$(FIRST))

planted: ## Check that the simulation catches known bugs
	GOGC=400 go run ./test/sim/planted

# Each bug costs a build, so these few stand for all.
test-planted: ## The same for four of them
	GOGC=400 go run ./test/sim/planted -seeds 300 'outgrows its budget' 'taken for a released' 'whatever its number' 'blind retry'
