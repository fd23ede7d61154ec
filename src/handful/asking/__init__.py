"""Having the user's own LLM label texts by a codebook."""
