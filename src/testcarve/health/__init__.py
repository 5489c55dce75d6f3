"""The suite's health: from stored records to the whole picture, its history, and the text of reports."""
