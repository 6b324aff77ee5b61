package tools

import (
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// A builtin is a tool that OpenAI defines and the client runs. OpenAI's models know
// it from their training. Any other model is offered a function that explains it.
type builtin struct {
	name, callType string // the name is also the type of the tool
	description    string
	parameters     []parameter
	// check, if set, finds the faults that no single parameter shows. It returns the arguments that count.
	check func(arguments rawjson.Object) (rawjson.Object, error)

	holder   string         // the member of a call item that holds the arguments
	defaults rawjson.Object // what the SDKs require in the holder, and the model need not give
	idle     rawjson.Object // arguments that do nothing, for a call that must not be run
	fields   rawjson.Object // what else the SDKs require of the call item
}

// A parameter is one argument of a builtin.
type parameter struct {
	name     string
	kind     valueKind
	required bool
	about    string
}

var builtins = []*builtin{
	{
		name: "shell", callType: wire.ShellCall,
		description: "Runs shell commands on the user's machine, and returns the stdout, stderr and exit code of each. " +
			"Commands cannot be interactive. Do not count on one command's directory or variables in the next: join dependent steps with &&.",
		parameters: []parameter{
			{"commands", textList, true, `The commands to run, in order. Each is a whole command line, such as "cd src && ls -l".`},
			{"timeout_ms", wholeNumber, false, "How long the commands may run, in milliseconds."},
			{"max_output_length", wholeNumber, false, "The most characters of output to return."},
		},
		holder:   "action",
		defaults: objectOf(`{"timeout_ms":null,"max_output_length":null}`),
		idle:     objectOf(`{"commands":[]}`),
		fields:   objectOf(`{"environment":{"type":"local"}}`),
	},
	{
		name: "local_shell", callType: wire.LocalShellCall,
		description: "Runs one program on the user's machine, and returns its output. It cannot be interactive.",
		parameters: []parameter{
			{"command", textList, true, `The program and its arguments, such as ["ls", "-l"]. For pipes and other shell syntax, use ["bash", "-lc", "..."].`},
			{"working_directory", anyText, false, "The directory to run it in."},
			{"env", textMap, false, "Environment variables to set."},
			{"timeout_ms", wholeNumber, false, "How long it may run, in milliseconds."},
			{"user", anyText, false, "The user to run it as."},
		},
		holder:   "action",
		defaults: objectOf(`{"type":"exec","env":{}}`),
		idle:     objectOf(`{"command":[]}`),
	},
	{
		name: "apply_patch", callType: wire.ApplyPatchCall,
		description: applyPatchDescription,
		parameters: []parameter{
			{"type", fileOperation, true, "What to do with the file."},
			{"path", filePath, true, "The file's path, relative to the workspace."},
			{"diff", anyText, false, "The V4A diff. It is required for create_file and update_file."},
		},
		check:  checkOperation,
		holder: "operation",
		idle:   objectOf(`{"type":"update_file","path":"","diff":""}`),
	},
}

const applyPatchDescription = `Creates, updates or deletes one file. For several files, call it once for each.

The diff is in the V4A format. It has no file headers, no line numbers and no "*** Begin Patch".

For create_file, the diff is the whole file, with "+" before every line:
+def greet():
+    print("Hi")

For update_file, the diff is one or more hunks, in the order of the file. A hunk starts with a line "@@". ` +
	`To say where it is, add an earlier line of the file after the "@@", such as that of the function or class. ` +
	`Each further line starts with " " if it stays, "-" if it is removed, or "+" if it is added. ` +
	`Give about three unchanged lines before and after each change, exactly as the file has them:
@@ def greet():
     name = ask()
-    print("Hi")
+    print("Hello", name)
     return name

For delete_file, give no diff.`

func objectOf(text string) rawjson.Object { return rawjson.Value(text).Object() }

// builtinNamed returns the builtin with a tool type, or nil.
func builtinNamed(toolType string) *builtin {
	return findBuiltin(func(b *builtin) bool { return b.name == toolType })
}

// builtinCalledBy returns the builtin that an item of some type calls, or nil.
func builtinCalledBy(itemType string) *builtin {
	return findBuiltin(func(b *builtin) bool { return b.callType == itemType })
}

func findBuiltin(matches func(*builtin) bool) *builtin {
	if i := slices.IndexFunc(builtins, matches); i >= 0 {
		return builtins[i]
	}
	return nil
}

func (b *builtin) key() Key { return Key{CallType: b.callType, Name: b.name} }

// runsOnClient reports whether a builtin's declaration leaves it to the client. A
// shell in a container is the vendor's to run, and must never run on the client instead.
func runsOnClient(declaration rawjson.Value) bool {
	environment := declaration.Get("environment")
	return environment.Null() || environment.Get("type").Str() == "local"
}

// asFunction returns the function that stands for a declaration of the builtin.
func (b *builtin) asFunction(declaration rawjson.Value) Tool {
	var properties rawjson.Object
	var required []rawjson.Value
	for _, p := range b.parameters {
		properties = append(properties, rawjson.Field(p.name, objectOf(p.kind.schema).With(rawjson.Text("description", p.about)).Raw()))
		if p.required {
			required = append(required, rawjson.Quote(p.name))
		}
	}
	schema := rawjson.Object{
		rawjson.Text("type", "object"), rawjson.Field("properties", properties.Raw()),
		rawjson.Field("required", rawjson.Array(required...)), rawjson.Field("additionalProperties", rawjson.Value("false")),
	}
	description := b.description + describeSkills(declaration.Get("environment", "skills"))
	return Tool{Key: b.key(), Description: rawjson.Quote(description), Parameters: schema.Raw()}
}

func describeSkills(skills rawjson.Value) string {
	var list strings.Builder
	for skill := range skills.Elements() {
		list.WriteString("\n- " + skill.Get("name").Str() + " (in " + skill.Get("path").Str() + "): " + skill.Get("description").Str())
	}
	if list.Len() == 0 {
		return ""
	}
	return "\n\nThese skills are on the machine. When one fits the task, read the SKILL.md in its directory, and follow it." + list.String()
}
