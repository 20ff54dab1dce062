// Package logging writes JSON lines, or tab-separated ones with debug lines when DEBUG_ENV is true.
package logging

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"time"
)

var debug = os.Getenv("DEBUG_ENV") == "true"

// Logger takes its fields as alternating keys and values.
type Logger struct {
	name   string
	fields []any
}

func Named(name string) Logger { return Logger{name: name} }

func (l Logger) With(fields ...any) Logger {
	return Logger{l.name, append(slices.Clone(l.fields), fields...)}
}

func (l Logger) Info(msg string, fields ...any) { l.With(fields...).write("info", msg) }

func (l Logger) Error(msg string, err error, fields ...any) {
	l.With(fields...).With("error", err.Error()).write("error", msg)
}

func (l Logger) Debug(msg string, fields ...any) {
	if debug {
		l.With(fields...).write("debug", msg)
	}
}

func (l Logger) write(level, msg string) {
	_, file, line, _ := runtime.Caller(2)
	caller := fmt.Sprintf("%s/%s:%d", path.Base(path.Dir(file)), path.Base(file), line)
	now := time.Now().UTC().Format("2006-01-02T15:04:05.000Z")
	if !debug {
		head := []any{"level", level, "ts", now, "logger", l.name, "caller", caller, "msg", msg}
		fmt.Fprintln(os.Stderr, object(append(head, l.fields...)))
		return
	}
	columns := []string{now, strings.ToUpper(level), l.name, caller, msg}
	if len(l.fields) > 0 {
		columns = append(columns, object(l.fields))
	}
	fmt.Fprintln(os.Stderr, strings.Join(columns, "\t"))
}

func object(fields []any) string {
	var members []string
	for i := 0; i+1 < len(fields); i += 2 {
		value, _ := json.Marshal(fields[i+1])
		members = append(members, fmt.Sprintf("%q:%s", fields[i], value))
	}
	return "{" + strings.Join(members, ",") + "}"
}
