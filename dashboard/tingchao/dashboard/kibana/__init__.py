"""The Kibana dashboard, as saved objects."""
