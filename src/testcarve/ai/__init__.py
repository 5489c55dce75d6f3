"""Asks a language model, through one gateway. It knows no programming language, and trusts no reply."""
