"""`rose mcp`: the memory as tools for an LLM agent."""
