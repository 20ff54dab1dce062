// Says which imports a main package uses under each of its flags. It reads the texts of the package's files as a
// JSON list, and writes a JSON object from each flag to its imports. Those under "" are common to all.
//
// A mode is the body of an `if` or a `case` that tests a flag, or a function in a table's entry that is only
// ever called behind the entry's own test of a flag. Anything else is common.
package main

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/printer"
	"go/token"
	"log"
	"os"
	"path"
	"regexp"
	"strings"
)

const common = ""

var (
	definesInPlace = regexp.MustCompile(`^(Bool|Int|Int64|Uint|Uint64|String)Var$`)
	definesPointer = regexp.MustCompile(`^(Bool|Int|Int64|Uint|Uint64|String)$`)
	unset          = regexp.MustCompile(`^(false|0|""|nil)$`)
)

type visit struct {
	function *ast.FuncDecl
	mode     string
}

type program struct {
	parents   map[ast.Node]ast.Node
	nodes     []ast.Node
	functions map[string][]*ast.FuncDecl
	structs   map[string]*ast.StructType
	flags     map[string]string // by variable
	defaults  map[ast.Node]bool
	visited   map[visit]bool
	seen      map[*ast.ImportSpec]bool
	used      map[string][]string
}

func main() {
	var sources []string
	if err := json.NewDecoder(os.Stdin).Decode(&sources); err != nil {
		log.Fatal(err)
	}
	p := &program{
		parents: map[ast.Node]ast.Node{}, functions: map[string][]*ast.FuncDecl{},
		structs: map[string]*ast.StructType{}, flags: map[string]string{}, defaults: map[ast.Node]bool{},
		visited: map[visit]bool{}, seen: map[*ast.ImportSpec]bool{}, used: map[string][]string{common: {}},
	}
	var files []*ast.File
	sound := true
	for _, source := range sources {
		file, err := parser.ParseFile(token.NewFileSet(), "", source, 0)
		files, sound = append(files, file), sound && err == nil
	}
	// Source that does not parse has no modes: the compiler reports it.
	if sound {
		p.index(files)
		p.findFlags()
		p.walkRoots(files)
	}
	for _, file := range files {
		for _, spec := range file.Imports {
			// A blank import, or a package that is named otherwise than its folder.
			if !p.seen[spec] {
				p.used[common] = append(p.used[common], unquoted(spec.Path))
			}
		}
	}
	if err := json.NewEncoder(os.Stdout).Encode(p.used); err != nil {
		log.Fatal(err)
	}
}

func (p *program) index(files []*ast.File) {
	for _, file := range files {
		stack := []ast.Node{nil}
		ast.Inspect(file, func(node ast.Node) bool {
			if node == nil {
				stack = stack[:len(stack)-1]
				return true
			}
			p.parents[node], p.nodes, stack = stack[len(stack)-1], append(p.nodes, node), append(stack, node)
			if function, ok := node.(*ast.FuncDecl); ok && function.Recv == nil {
				p.functions[function.Name.Name] = append(p.functions[function.Name.Name], function)
			} else if spec, ok := node.(*ast.TypeSpec); ok {
				p.structs[spec.Name.Name], _ = spec.Type.(*ast.StructType)
			}
			return true
		})
	}
}

// findFlags keeps the variables that nothing but one flag sets, and that are unset by default.
func (p *program) findFlags() {
	writes, forced := map[string]int{}, map[string]bool{}
	assign := func(target, value ast.Expr) {
		writes[variable(target)]++
		writes["*"+variable(target)]++
		if call, ok := value.(*ast.CallExpr); ok && len(call.Args) == 3 && definesPointer.MatchString(member(call.Fun)) {
			p.define("*"+variable(target), call.Args[0], call.Args[1])
		}
	}
	for _, node := range p.nodes {
		switch node := node.(type) {
		case *ast.AssignStmt:
			for i, target := range node.Lhs {
				assign(target, node.Rhs[i%len(node.Rhs)])
			}
		case *ast.ValueSpec:
			for i, value := range node.Values {
				assign(node.Names[i%len(node.Names)], value)
			}
		case *ast.KeyValueExpr:
			// Options are often filled in as `port: args.port`, which sets nothing new.
			if key := "." + text(node.Key); key != variable(node.Value) {
				assign(&ast.SelectorExpr{X: node.Key, Sel: ast.NewIdent(key[1:])}, node.Value)
			}
		case *ast.UnaryExpr:
			if node.Op == token.AND {
				writes[variable(node.X)]++
			}
		case *ast.CallExpr:
			if len(node.Args) == 2 && member(node.Fun) == "Set" {
				forced["--"+unquoted(node.Args[0])] = true
			} else if len(node.Args) == 4 && definesInPlace.MatchString(member(node.Fun)) {
				if address, ok := node.Args[0].(*ast.UnaryExpr); ok {
					p.define(variable(address.X), node.Args[1], node.Args[2])
				}
			}
		}
	}
	for name, flag := range p.flags {
		if name == "" || writes[name] != 1 || forced[flag] {
			delete(p.flags, name)
		}
	}
}

func (p *program) define(variable string, name, value ast.Expr) {
	// A default such as `router.DefaultPort` runs none of its package's code.
	p.defaults[value] = isQualified(value)
	if unquoted(name) != "" && unset.MatchString(text(value)) {
		p.flags[variable] = "--" + unquoted(name)
	}
}

// flagOf returns a flag that must be set for the condition to hold, or common.
func (p *program) flagOf(condition ast.Expr) string {
	for _, term := range terms(condition) {
		if test, ok := term.(*ast.BinaryExpr); ok {
			differs := (test.Op == token.NEQ || test.Op == token.GTR) && unset.MatchString(text(test.Y))
			if !differs && !(test.Op == token.EQL && text(test.Y) == "true") {
				continue
			}
			// Up to v1.21.0 the flags are in docopt's map.
			if entry, ok := test.X.(*ast.IndexExpr); ok && strings.HasPrefix(unquoted(entry.Index), "--") {
				return unquoted(entry.Index)
			}
			term = test.X
		}
		if flag := p.flags[variable(term)]; flag != common {
			return flag
		}
	}
	return common
}

// flagOfTest is flagOf for a table's field, which may also be a function that returns the condition.
func (p *program) flagOfTest(test ast.Expr) string {
	if body := p.bodyOf(test); body != nil && len(body.List) == 1 {
		if result, ok := body.List[0].(*ast.ReturnStmt); ok && len(result.Results) == 1 {
			return p.flagOf(result.Results[0])
		}
	}
	return p.flagOf(test)
}

func (p *program) bodyOf(function ast.Expr) *ast.BlockStmt {
	if literal, ok := function.(*ast.FuncLit); ok {
		return literal.Body
	}
	if name, ok := function.(*ast.Ident); ok && len(p.functions[name.Name]) == 1 {
		return p.functions[name.Name][0].Body
	}
	return nil
}

func (p *program) walkRoots(files []*ast.File) {
	for _, file := range files {
		for _, declaration := range file.Decls {
			function, ok := declaration.(*ast.FuncDecl)
			if !ok || function.Recv != nil || function.Name.Name == "main" || function.Name.Name == "init" {
				p.walk(declaration, common)
			}
		}
	}
}

func (p *program) walk(root ast.Node, mode string) {
	ast.Inspect(root, func(node ast.Node) bool {
		if node == nil || p.defaults[node] {
			return false
		}
		if mode == common {
			if flag := p.modeOf(node); flag != common {
				p.walk(node, flag)
				return false
			}
		}
		if name, ok := node.(*ast.Ident); ok {
			p.use(name, mode)
		}
		return true
	})
}

func (p *program) use(name *ast.Ident, mode string) {
	selector, inSelector := p.parents[name].(*ast.SelectorExpr)
	if inSelector && selector.Sel == name {
		return
	}
	for _, function := range p.functions[name.Name] {
		if function.Body != nil && !p.visited[visit{function, mode}] {
			p.visited[visit{function, mode}] = true
			p.walk(function.Body, mode)
		}
	}
	var top ast.Node = name
	for p.parents[top] != nil {
		top = p.parents[top]
	}
	for _, spec := range top.(*ast.File).Imports {
		called := path.Base(unquoted(spec.Path))
		if spec.Name != nil {
			called = spec.Name.Name
		}
		// A name that the file declares hides the package.
		if inSelector && name.Obj == nil && called == name.Name {
			p.seen[spec], p.used[mode] = true, append(p.used[mode], unquoted(spec.Path))
		}
	}
}

// modeOf returns the flag without which the node does not run, going by what is directly around it.
func (p *program) modeOf(node ast.Node) string {
	if flag := p.flagOf(p.conditionOf(node)); flag != common {
		return flag
	}
	value, _ := node.(ast.Expr)
	holder := p.parents[node]
	if pair, ok := holder.(*ast.KeyValueExpr); ok {
		holder = p.parents[pair]
	}
	// Only a function waits until it is called. Any other value is computed when the table is made.
	if entry, ok := holder.(*ast.CompositeLit); ok && (p.bodyOf(value) != nil || isQualified(value)) {
		fields := p.fieldsOf(entry)
		for _, field := range fields {
			for _, test := range fields {
				if field.value != value || test.value == value {
					continue
				}
				if flag := p.flagOfTest(test.value); flag != common && p.alwaysBehind(field.name, test.name) {
					return flag
				}
			}
		}
	}
	return common
}

// conditionOf returns the condition of the `if` or `case` whose body the node is, or nil.
func (p *program) conditionOf(node ast.Node) ast.Expr {
	switch parent := p.parents[node].(type) {
	case *ast.IfStmt:
		if node == parent.Body {
			return parent.Cond
		}
	case *ast.CaseClause:
		choice, ok := p.parents[p.parents[parent]].(*ast.SwitchStmt)
		if ok && choice.Tag == nil && len(parent.List) == 1 && node != parent.List[0] && !fallsThrough(choice) {
			return parent.List[0]
		}
	}
	return nil
}

type field struct {
	name  string
	value ast.Expr
}

func (p *program) fieldsOf(entry *ast.CompositeLit) (fields []field) {
	kind := entry.Type
	if table, ok := p.parents[entry].(*ast.CompositeLit); ok && kind == nil {
		if list, ok := table.Type.(*ast.ArrayType); ok {
			kind = list.Elt
		}
	}
	shape, ok := kind.(*ast.StructType)
	if !ok {
		shape = p.structs[strings.TrimPrefix(text(kind), "*")]
	}
	var names []*ast.Ident
	if shape != nil {
		for _, group := range shape.Fields.List {
			names = append(names, group.Names...)
		}
	}
	for i, element := range entry.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			fields = append(fields, field{text(pair.Key), pair.Value})
		} else if len(names) == len(entry.Elts) {
			fields = append(fields, field{names[i].Name, element})
		}
	}
	return fields
}

// alwaysBehind reports whether the field is used, and only of entries that have passed their test.
func (p *program) alwaysBehind(field, test string) (used bool) {
	for _, node := range p.nodes {
		if selector, ok := node.(*ast.SelectorExpr); ok && selector.Sel.Name == field {
			if !p.behind(selector, text(selector.X)+"."+test) && !p.picked(selector.X, test) {
				return false
			}
			used = true
		}
	}
	return used
}

// behind reports whether the node is inside `if test {`, or after `if !test { continue }`.
func (p *program) behind(node ast.Node, test string) bool {
	is := func(term ast.Expr) bool { return text(term) == test || strings.HasPrefix(text(term), test+"(") }
	for ; node != nil; node = p.parents[node] {
		for _, term := range terms(p.conditionOf(node)) {
			if _, compared := term.(*ast.BinaryExpr); !compared && is(term) {
				return true
			}
		}
		if block, ok := p.parents[node].(*ast.BlockStmt); ok {
			for _, earlier := range block.List {
				if exit, ok := earlier.(*ast.IfStmt); ok && earlier.End() <= node.Pos() && leaves(exit.Body) {
					if not, ok := exit.Cond.(*ast.UnaryExpr); ok && not.Op == token.NOT && is(not.X) {
						return true
					}
				}
			}
		}
	}
	return false
}

// picked reports whether the entry comes from a function that returns only entries that have passed their test.
func (p *program) picked(entry ast.Expr, test string) bool {
	name, ok := entry.(*ast.Ident)
	if !ok || name.Obj == nil {
		return false
	}
	origin, ok := name.Obj.Decl.(*ast.AssignStmt)
	if !ok || len(origin.Rhs) != 1 || text(origin.Lhs[0]) != name.Name {
		return false
	}
	for _, node := range p.nodes {
		if other, ok := node.(*ast.Ident); ok && other.Obj == name.Obj {
			if again, ok := p.parents[other].(*ast.AssignStmt); ok && again != origin && other.Pos() < again.TokPos {
				return false
			}
		}
	}
	call, ok := origin.Rhs[0].(*ast.CallExpr)
	if !ok || p.bodyOf(call.Fun) == nil {
		return false
	}
	ast.Inspect(p.bodyOf(call.Fun), func(node ast.Node) bool {
		if result, returns := node.(*ast.ReturnStmt); returns && len(result.Results) == 0 {
			ok = false
		} else if returns {
			given := strings.TrimPrefix(text(result.Results[0]), "&")
			ok = ok && (given == "nil" || strings.HasSuffix(given, "{}") || p.behind(result, given+"."+test))
		}
		return ok
	})
	return ok
}

func leaves(block *ast.BlockStmt) bool {
	if len(block.List) == 0 {
		return false
	}
	last := block.List[len(block.List)-1]
	_, returns := last.(*ast.ReturnStmt)
	return returns || text(last) == "continue"
}

func fallsThrough(choice *ast.SwitchStmt) bool {
	for _, clause := range choice.Body.List {
		if body := clause.(*ast.CaseClause).Body; len(body) > 0 && text(body[len(body)-1]) == "fallthrough" {
			return true
		}
	}
	return false
}

// terms splits a condition at each &&.
func terms(condition ast.Expr) []ast.Expr {
	if inner, ok := condition.(*ast.ParenExpr); ok {
		return terms(inner.X)
	}
	if both, ok := condition.(*ast.BinaryExpr); ok && both.Op == token.LAND {
		return append(terms(both.X), terms(both.Y)...)
	}
	return []ast.Expr{condition}
}

// variable names `args.port` as ".port", whichever value holds it. It is empty for a parameter, and for what is no variable.
func variable(expression ast.Expr) string {
	switch expression := expression.(type) {
	case *ast.Ident:
		if expression.Obj != nil {
			if _, isParameter := expression.Obj.Decl.(*ast.Field); isParameter {
				return ""
			}
		}
		return expression.Name
	case *ast.SelectorExpr:
		return "." + expression.Sel.Name
	case *ast.StarExpr:
		return "*" + variable(expression.X)
	}
	return ""
}

// member returns the b of `a.b`.
func member(expression ast.Expr) string {
	if selector, ok := expression.(*ast.SelectorExpr); ok {
		return selector.Sel.Name
	}
	return ""
}

func isQualified(expression ast.Expr) bool {
	selector, ok := expression.(*ast.SelectorExpr)
	if ok {
		_, ok = selector.X.(*ast.Ident)
	}
	return ok
}

func unquoted(expression ast.Expr) string {
	if literal, ok := expression.(*ast.BasicLit); ok && literal.Kind == token.STRING {
		return strings.Trim(literal.Value, "\"`")
	}
	return ""
}

func text(node ast.Node) string {
	var out bytes.Buffer
	if node != nil {
		_ = printer.Fprint(&out, token.NewFileSet(), node)
	}
	return out.String()
}
