ENSEMBLES_TEST = go test ./test/ensembles -race -count=1 -timeout=0 -parallel 1 -v -full

.PHONY: test-servers test-sasl

test-servers: ## Try each supported ZooKeeper, and each way of running it; SERVERS=pattern picks some
	$(ENSEMBLES_TEST) -run='^TestServers$$/$(SERVERS)'

test-sasl: ## Try ensembles that require DIGEST-MD5, and Kerberos with a real KDC
	@scripts/need.sh kadmin.local >/dev/null
	$(ENSEMBLES_TEST) -run='^TestSASLEnsemble|^TestKerberos'
