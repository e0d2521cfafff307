"""The vocabulary that every layer shares: what sources report, what people declare, and what answers say."""
