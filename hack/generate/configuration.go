package main

import (
	"strings"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/config"
)

func configurationPage(loader config.Loader) []byte {
	p := newPage("Configuration reference", "Every field of `"+configv1.Kind+"`, version `"+configv1.GroupVersion.String()+"`.\n"+
		"The class says [how an edit takes effect](../concepts/configuration.md#how-an-edit-takes-effect).\n"+
		"`tenderctl config defaults` prints the same as a file.")
	// Each top-level key has a heading, and so has each controller and plugin.
	heading, inTable := "", false
	for _, f := range loader.Fields() {
		parts := strings.Split(f.Path, ".")
		if len(parts) == 1 || len(parts) == 2 && (parts[0] == "controllers" || parts[0] == "plugins") {
			heading, inTable = f.Path, false
			p.block("%s %s", strings.Repeat("#", len(parts)+1), f.Path)
			if f.Section {
				p.block("%s", prose(f.Comment))
				continue
			}
		}
		if !inTable {
			p.table("Field", "Type", "Default", "Class", "Meaning")
			inTable = true
		}
		name := code(strings.TrimPrefix(f.Path, heading+"."))
		if f.Section {
			p.row(name, "", "", "", prose(f.Comment))
		} else {
			p.row(name, f.Type, code(f.Default), string(f.Class), prose(f.Comment)+limits(f.Enum, f.Minimum, f.Maximum))
		}
	}
	return p.Bytes()
}
