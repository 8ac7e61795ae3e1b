package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// checkCircles refuses a schema that leads back to itself without going into a property or an item.
// Validating would overflow the stack, which no program survives.
func checkCircles(source json.RawMessage) error {
	var root any
	_ = json.Unmarshal(source, &root) // it has been parsed before
	// alike lists, for the pointer to each part, the parts that apply to the same value.
	alike := map[string][]string{}
	var index func(node any, at string)
	escape := strings.NewReplacer("~", "~0", "/", "~1")
	index = func(node any, at string) {
		alike[at] = nil
		fields, _ := node.(map[string]any)
		items, _ := node.([]any)
		for i, item := range items {
			alike[at] = append(alike[at], fmt.Sprint(at, "/", i))
			index(item, fmt.Sprint(at, "/", i))
		}
		for key, value := range fields {
			below := at + "/" + escape.Replace(key)
			index(value, below)
			switch target, isText := value.(string); {
			case isText && (key == "$ref" || key == "$dynamicRef"):
				alike[at] = append(alike[at], target)
			case isText && key == "$id" && at != "#": // it would change what the pointers below mean
				alike[at] = append(alike[at], "the $id "+target)
			case slices.Contains(inPlace, key) || strings.HasSuffix(at, "/dependentSchemas") || strings.HasSuffix(at, "/dependencies"):
				alike[at] = append(alike[at], below)
			}
		}
	}
	index(root, "#")

	finished := map[string]bool{}
	var follow func(at string) error
	follow = func(at string) (err error) {
		next, exists := alike[at]
		switch done, begun := finished[at]; {
		case !exists:
			return fmt.Errorf("%s is not a reference such as #/$defs/name", at)
		case done:
			return nil
		case begun:
			return errors.New(at + " refers to itself without end")
		}
		finished[at] = false
		for _, part := range next {
			if err := follow(part); err != nil {
				return err
			}
		}
		finished[at] = true
		return nil
	}
	for _, at := range slices.Sorted(maps.Keys(alike)) {
		if err := follow(at); err != nil {
			return err
		}
	}
	return nil
}

var inPlace = []string{"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies"}
