// Package survival holds only tests: they run the simulator against a real API
// server that dies, lies or falls silent, and check that the simulator is never the failure.
package survival
