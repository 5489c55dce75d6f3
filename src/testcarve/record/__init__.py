"""The record stage: run a command under a recorder, and read its traces."""
