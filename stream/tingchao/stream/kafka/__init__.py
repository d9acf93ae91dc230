"""The driver for a cluster: a log in Kafka, and the Faust worker that empties it."""
