"""The user's project: settings, files and guarded writes."""
