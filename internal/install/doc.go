// Package install installs, upgrades and removes Tender and its providers on a hub.
//
// Each command has two steps. The first reads the hub, makes every check and returns a plan. The second carries out the plan. Both can be
// interrupted at any point and run again, because an object is in a record before it is created, and carries its own baseline.
package install
