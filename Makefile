# One set of tags for every build, so that Go's cache serves them all.
TAGS := sqlite_fts5,migrated_fynedo,no_animations
TOOLS := $(HOME)/.local/share/muster/tools
export PATH := $(PATH):$(TOOLS)/ollama/bin:$(TOOLS)/lint/bin:$(TOOLS)/mcp/node_modules/.bin

.PHONY: run build test lint small-model eval

run: build
	@.make/setup.sh ollama
	bin/muster $(DIR)

build:
	@.make/setup.sh build
	go build -tags $(TAGS) -o bin/muster .

test:
	@.make/setup.sh build test languages ollama mcp
	go test -race -tags $(TAGS) -timeout 30m ./...

lint:
	@.make/setup.sh build lint
	go vet -tags $(TAGS) ./...
	GOOS=windows go vet ./core/...
	GOOS=darwin go vet ./core/...
	golangci-lint run --build-tags $(TAGS) ./...

small-model:
	@.make/setup.sh ollama download
	@.make/small-model.sh

eval: build
	@.make/setup.sh ollama languages
	go run -tags $(TAGS) ./core/eval -model "$(MODEL)" $(ARGS)
