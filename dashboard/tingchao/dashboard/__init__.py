"""Pages, API, report and Kibana objects."""
