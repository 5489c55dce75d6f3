"""The server for coding agents. docs/agents.md describes its tools."""
