package main

import "testing"

func TestEveryBugStillFitsTheCode(t *testing.T) {
	for _, b := range bugs {
		if _, err := b.planted("../../.."); err != nil {
			t.Errorf("%s: %v", b.name, err)
		}
	}
}
