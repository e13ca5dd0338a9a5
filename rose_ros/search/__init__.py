"""From a query to ranked, judged and located matches."""
