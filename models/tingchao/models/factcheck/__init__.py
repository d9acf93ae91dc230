"""Checks claims against evidence in three stages: documents, sentences, verdict (CERM)."""
