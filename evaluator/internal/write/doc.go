// Package write answers one question for the controller, the webhook and cleanup: will these keys stick?
//
// Admission control can refuse a request as a whole, and another webhook can undo a key in a request that succeeds. Either
// must cost only the key concerned. Nothing here guesses which key that is. It asks the API server, mostly with dry runs.
//
//   - A Writer (writer.go) sends a Patch (patch.go) to an existing object. It checks the answer (undone.go), leaves out what is
//     refused (refused.go), and frees an object that one of arcmeta's own keys blocks (unblock.go).
//   - Trials (trial.go and inquiry.go) ask whether a new child would be admitted with its keys. They also heed failed
//     runners (failed.go).
//   - Both find the keys to blame for a refusal with the same search (search.go).
package write
