// Package tools holds what agents can do to a project. A tool only prepares an [Action];
// the engine's gate decides whether it runs.
package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"muster/core/llm"
	"muster/core/permit"
	"muster/core/tools/files"
)

// Tool is something a model can call.
type Tool struct {
	Name        string
	Description string
	Params      []Param
	// Concurrent tools change nothing themselves, so neighbouring calls to them run together.
	Concurrent bool
	// Prepare turns checked arguments into an action. It must not read or change any content.
	Prepare func(*Workspace, Args) (Action, error)
	// Foreign, if set, stands in for Params and Prepare.
	Foreign *Foreign
}

// Foreign is a tool that brings a schema of its own, and checks its arguments itself.
type Foreign struct {
	Schema  json.RawMessage
	Prepare func(*Workspace, json.RawMessage) (Action, error)
}

// Action is one call, ready to be permitted and run.
type Action struct {
	Need permit.Need
	// Title is the call's subject, such as a path or a command.
	Title string
	// Preview, if set, works out a change and returns it as a diff. Run applies exactly that
	// change, or fails with [files.ErrStale], after which Preview can be called again.
	Preview func() (diff string, err error)
	// Run returns the text for the model, which it gets even beside an error.
	Run func(context.Context, Gate) (string, error)
}

// Gate is what a running action can ask of the engine.
type Gate struct {
	Confinement permit.Confinement
	// Permit blocks until a further need is allowed, or returns why it is not.
	Permit func(permit.Need) error
	// Progress shows the output so far.
	Progress func(output string)
	// Attach adds an image to the result.
	Attach func(llm.Image)
	// Record makes changes durable for undo.
	Record func(...files.Change) error
}

// Workspace is one agent's view of the project.
type Workspace struct {
	Project string
	// Budget bounds one result, in tokens.
	Budget int64
	// Sees is set when the model takes images.
	Sees   bool
	Policy func() permit.Policy
	// KeyVariables are kept from commands.
	KeyVariables []string
	Seen         *Seen
}

// BuiltIn returns the tools that need nothing from the engine, in the order that models see them.
func BuiltIn() []Tool {
	return []Tool{readFile, listFiles, grepSearch, writeFile, editFile, bash, webFetch}
}

// Spec describes the tool to a model.
func (t Tool) Spec() llm.Tool {
	if t.Foreign != nil {
		return llm.Tool{Name: t.Name, Description: t.Description, Schema: t.Foreign.Schema}
	}
	// Built by hand to keep the parameters in order: small models fill them in as listed.
	var properties []string
	required := []string{}
	for _, param := range t.Params {
		properties = append(properties, mustJSON(param.Name)+":"+mustJSON(param))
		if !param.Optional {
			required = append(required, param.Name)
		}
	}
	schema := fmt.Sprintf(`{"type":"object","required":%s,"properties":{%s}}`, mustJSON(required), strings.Join(properties, ","))
	return llm.Tool{Name: t.Name, Description: t.Description, Schema: json.RawMessage(schema)}
}

func mustJSON(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

// locate resolves a path argument, and gives the name by which to show it.
func (w *Workspace) locate(name string) (path permit.Path, shown string, err error) {
	path, err = permit.Resolve(w.Project, strings.TrimSpace(name))
	return path, files.Display(w.Project, path.Real), err
}
