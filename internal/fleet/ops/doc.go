// Package ops is what a person does to a fleet: load, follow, preview, save, undo, steer, wait, rotate, readmit, join, import and render.
// The commands and the dashboard call it, and only format what it returns.
//
// These hold throughout:
//   - It prints nothing and reads no flag. Warnings are part of a result, and progress goes to a function that the caller gives.
//   - It acts with the user's own rights. A preview reads no Secret's data, and no preview or rendering shows any.
//   - A write fails if someone else has edited the object since it was read. The manager's writes of a status fail none.
//   - One planner works out what clusters get, with the function that the hub uses. One [Query] says what to load or to follow.
//   - Nothing depends on the size of the fleet.
package ops
