"""A table of embeddings with no fixed vocabulary, as a state that its ops change."""

from .python.ops._embedding_table_ops_functions import EmbeddingTable
from .python.ops.embedding_table_layer import DynamicEmbedding

__all__ = ["DynamicEmbedding", "EmbeddingTable"]
