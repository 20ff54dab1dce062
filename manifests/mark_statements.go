// Puts `;{}` after the statements of the Go files that it is given, before their lines are counted.
//
// Go's cover tool counts a run of statements as one block, so the lines after a call that never returns would
// count as run. An empty block ends that run, and its own counter says whether the statement finished.
// Only statements that end their line are marked, so no code moves.
package main

import (
	"bytes"
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"log"
	"os"
	"regexp"
)

var endOfLine = regexp.MustCompile(`^[ \t;]*(\n|//|/\*)`)

func main() {
	flag.Parse()
	for _, path := range flag.Args() {
		source, err := os.ReadFile(path)
		if err != nil {
			log.Fatal(err)
		}
		ends := statementEnds(source)
		var marked []byte
		for offset, b := range source {
			if ends[offset] {
				marked = append(marked, ";{}"...)
			}
			marked = append(marked, b)
		}
		if err := os.WriteFile(path, marked, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// statementEnds returns the offsets to mark. A file that does not parse has none: the compiler reports it.
func statementEnds(source []byte) map[int]bool {
	// The parser drops each CR from a raw string, and would then misplace the string's end.
	source = bytes.ReplaceAll(source, []byte("\r"), []byte(" "))
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "", source, 0)
	if err != nil {
		return nil
	}
	offset := files.File(file.Pos()).Offset
	ends := map[int]bool{}
	ast.Inspect(file, func(node ast.Node) bool {
		list := statements(node)
		for i, statement := range list {
			start, end := offset(statement.Pos()), offset(statement.End())
			mustStayLast := i == len(list)-1 && mayTerminate(statement, source[start:end])
			if !mustStayLast && endOfLine.Match(source[end:]) {
				ends[end] = true
			}
		}
		return true
	})
	return ends
}

// statements returns those directly in a block or a case.
func statements(node ast.Node) (found []ast.Stmt) {
	var list []ast.Stmt
	switch node := node.(type) {
	case *ast.BlockStmt:
		list = node.List
	case *ast.CaseClause:
		list = node.Body
	case *ast.CommClause:
		list = node.Body
	}
	for _, statement := range list {
		switch statement.(type) {
		case *ast.CaseClause, *ast.CommClause, *ast.EmptyStmt:
		default:
			found = append(found, statement)
		}
	}
	return found
}

// mayTerminate reports whether the compiler may need the statement to be last, as it does a return.
func mayTerminate(statement ast.Stmt, text []byte) bool {
	switch statement.(type) {
	case *ast.AssignStmt, *ast.SendStmt:
		return false
	case *ast.ExprStmt:
		return bytes.HasPrefix(bytes.TrimLeft(text, "( "), []byte("panic"))
	}
	return true
}
