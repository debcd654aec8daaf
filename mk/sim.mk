SEEDS ?= 100000
FIRST ?= 1

.PHONY: sim planted

sim: ## Simulate SEEDS seeds from FIRST on, or trace one with SEED=
	GOGC=400 go test ./test/sim -count=1 -timeout=0 -v -run '^TestSeeds$$' \
		$(if $(SEED),-seed=$(SEED),-seeds=$(SEEDS) -first=$(FIRST))

planted: ## Check that the simulation catches known bugs
	GOGC=400 go run ./test/sim/planted
