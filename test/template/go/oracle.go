// Renders templates with Go's own engine, set up as in matchbox. Reads a JSON list of cases and writes their results.
package main

import (
	"bytes"
	"encoding/json"
	"log"
	"math"
	"os"
	"text/template"
	"unicode/utf8"
)

type testCase struct {
	Template string
	Data     json.RawMessage
	Query    map[string]string
}

type outcome struct {
	Output string `json:"output"`
	Error  string `json:"error,omitempty"`
}

// prepare drops the spare capacity of lists, which slice could reach into, and may turn whole numbers into integers.
func prepare(value any, integers bool) any {
	switch typed := value.(type) {
	case float64:
		if integers && typed == math.Trunc(typed) && math.Abs(typed) < 1<<53 {
			return int(typed)
		}
	case []any:
		for index, item := range typed {
			typed[index] = prepare(item, integers)
		}
		return typed[:len(typed):len(typed)]
	case map[string]any:
		for key, item := range typed {
			typed[key] = prepare(item, integers)
		}
	}
	return value
}

func render(given testCase, integers bool) outcome {
	data := map[string]any{}
	if err := json.Unmarshal(given.Data, &data); err != nil {
		log.Fatal(err)
	}
	prepare(data, integers)
	data["request"] = map[string]any{"query": given.Query, "raw_query": "raw"}
	var output bytes.Buffer
	parsed, err := template.New("").Option("missingkey=error").Parse(given.Template)
	if err == nil {
		err = parsed.Execute(&output, data)
	}
	if err != nil {
		return outcome{Error: err.Error()}
	}
	if !utf8.Valid(output.Bytes()) {
		return outcome{Error: "the output is not UTF-8"}
	}
	return outcome{Output: output.String()}
}

func main() {
	var cases []testCase
	if err := json.NewDecoder(os.Stdin).Decode(&cases); err != nil {
		log.Fatal(err)
	}
	results := make([]map[string]outcome, len(cases))
	for index, given := range cases {
		results[index] = map[string]outcome{"matchbox": render(given, false), "withIntegers": render(given, true)}
	}
	if err := json.NewEncoder(os.Stdout).Encode(results); err != nil {
		log.Fatal(err)
	}
}
