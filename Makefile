# One set of tags for every build, so that Go's cache serves them all.
export TAGS := sqlite_fts5,migrated_fynedo,no_animations
TOOLS := $(HOME)/.local/share/muster/tools
export PATH := $(PATH):$(TOOLS)/ollama/bin:$(TOOLS)/lint/bin:$(TOOLS)/mcp/node_modules/.bin

.PHONY: run build test bench lint small-model eval icons install uninstall
.PHONY: package package-linux package-deb package-windows package-macos

run: build
	@.make/setup.sh ollama || echo "Opening the window without Ollama. It says how to get it." >&2
	bin/muster $(DIR)

build:
	@.make/setup.sh build
	go build -tags $(TAGS) -o bin/muster .

test:
	@.make/setup.sh build test languages ollama mcp
	go test -race -tags $(TAGS) -timeout 30m ./...

bench:
	@.make/setup.sh build test
	go test -tags $(TAGS) -run '^$$' -bench . -benchtime 1x -timeout 60m ./...

# These hold the code for other systems. The tests of core itself need SQLite, and so a C compiler for them.
lint: PORTABLE = $(shell go list ./core/... | grep /core/) ./ui/desktop
lint:
	@.make/setup.sh build lint
	go vet -tags $(TAGS) ./...
	GOOS=windows go vet $(PORTABLE)
	GOOS=darwin go vet $(PORTABLE)
	golangci-lint run --build-tags $(TAGS) ./...

small-model:
	@.make/setup.sh ollama download
	@.make/small-model.sh

eval: build
	@.make/setup.sh ollama languages
	go run -tags $(TAGS) ./core/eval -model "$(MODEL)" $(ARGS)

ifeq ($(shell uname),Darwin)
package: package-macos package-windows
else
# Only a system that runs on dpkg knows which packages hold the libraries.
package: package-linux $(if $(wildcard /etc/debian_version),package-deb) package-windows
endif

package-linux package-deb package-windows package-macos: package-%:
	@.make/setup.sh build $*
	@.make/package.sh $*

install:
	@.make/setup.sh build
	@.make/package.sh install

uninstall:
	@.make/package.sh uninstall

icons:
	@.make/setup.sh icons
	@.make/icons.sh
