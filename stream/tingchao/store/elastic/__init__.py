"""The cluster's store: Elasticsearch 8 or 9, or OpenSearch."""

from tingchao.store.elastic.store import ElasticStore

__all__ = ["ElasticStore"]
