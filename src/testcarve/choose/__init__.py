"""The choose stage: the few tests that say as much as all candidates."""
