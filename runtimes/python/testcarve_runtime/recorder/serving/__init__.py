"""Records the requests that a service answers, with the rows and the outgoing calls behind each."""
