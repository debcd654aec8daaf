JAVA := clientsdk/java

TEST_TARGETS += test-java
LINT_TARGETS += lint-java
GENERATE_TARGETS += generate-java
DIST_TARGETS += dist-java
PACKAGE_TEST_TARGETS += test-java-package

# Maven runs too briefly for the optimising compiler to pay.
WITH_JAVA = PATH="$(CURDIR)/bin:$$(dirname "$$(scripts/need.sh javac)"):$$PATH:$$(dirname "$$(scripts/need.sh mvn)")" \
	MAVEN_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC $$MAVEN_OPTS"
MAVEN = $(WITH_JAVA) mvn --batch-mode --quiet --file $(JAVA)/parent
JAVA_BUILT := $(JAVA)/target/built
# Shading takes a while, so only what needs the jar waits for it.
JAVA_PACKAGED := $(JAVA)/target/packaged
JAVA_SERVICE := $(JAVA)/target/service.jar
JAVA_POMS := $(JAVA)/pom.xml $(JAVA)/shedlock/pom.xml $(JAVA)/parent/pom.xml
JAVA_ARTIFACTS := $(foreach module,$(JAVA) $(JAVA)/shedlock,$(addprefix $(module)/target/lockbroker-*.,jar pom))
JAVA_GENERATORS := $(JAVA)/target/generators/fetched
# How Maven Central names this system's programs.
JAVA_PLATFORM = $(shell uname -sm | sed 's/Linux /linux-/; s/Darwin /osx-/; s/arm64/aarch_64/; s/aarch64/aarch_64/')

.PHONY: test-java lint-java generate-java dist-java test-java-package java-adapter java-spring-adapter

# Directories are among the sources, so that deleting a file counts as a change.
$(JAVA_BUILT): $(JAVA_POMS) $(shell find $(JAVA)/src $(JAVA)/shedlock/src $(JAVA)/adapter $(JAVA)/examples)
	@$(MAVEN) test-compile dependency:build-classpath -Dmdep.outputFile=target/classpath
	scripts/need.sh java >$(JAVA)/target/java
	@touch $@

$(JAVA_PACKAGED): $(JAVA_BUILT) $(JAVA)/NOTICE
	rm -f $(JAVA_ARTIFACTS) $(JAVA)/target/original-*.jar
	@$(MAVEN) -Dmaven.main.skip -Dmaven.test.skip package
	@touch $@

java-adapter: $(JAVA_BUILT)

# One module finds another's classes only after the compile phase, even a skipped one.
test-java: build $(JAVA_BUILT) ## Run the Java SDK's own tests and examples
	@$(MAVEN) -Dmaven.main.skip compile surefire:test $(JAVA_TEST_FLAGS)

# Building is the type check, with every warning an error.
lint-java: $(JAVA_BUILT)
	@$(MAVEN) --non-recursive checkstyle:check

$(JAVA_GENERATORS): $(JAVA)/pom.xml
	@$(MAVEN) --projects :lockbroker dependency:copy@generators -Dplatform=$(JAVA_PLATFORM)
	chmod +x $(@D)/*.exe
	@touch $@

generate-java: $(JAVA_GENERATORS)
	rm -rf $(JAVA)/src/generated
	$(BUF) generate --template $(JAVA)/buf.gen.yaml

dist-java: $(JAVA_PACKAGED)
	mkdir -p dist && rm -f dist/lockbroker-*.jar dist/lockbroker-*.pom
	cp $(JAVA_ARTIFACTS) dist/

$(JAVA_SERVICE): $(JAVA_PACKAGED) $(shell find $(JAVA)/packaging/spring)
	@$(MAKE) --no-print-directory dist-java
	@$(WITH_JAVA) $(JAVA)/packaging/spring/build.sh $@

java-spring-adapter: $(JAVA_SERVICE)

test-java-package: build dist-java $(JAVA_SERVICE)
	@$(WITH_JAVA) $(JAVA)/packaging/check.sh
