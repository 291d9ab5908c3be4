"""Text: uncertainty, ontologies, semantic indexing and odour profiles."""
