"""Lowers a scenario to a typed program, which a worker can interpret and a printer can spell in Java or Kotlin."""
