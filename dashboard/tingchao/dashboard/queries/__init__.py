"""Every figure that the pages, the API and the report show, as functions of the store."""
